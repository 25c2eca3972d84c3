"""Copies of the store's hardware results, for DVC to version.

DVC deletes and replaces its outputs, so it must never hold the only copy of a paid result.
"""

from pathlib import Path

from pqk.backends.files import format_folder, label_of, read_sealed, write_durably, write_sealed
from pqk.events import Note, emit

README = b"Hardware projections exported by pqk. Each file's name holds its digest: edit none.\n"


def export_store(folder: Path, target: Path) -> None:
    """Add the store's hardware results to the folder `target`, byte for byte."""
    # DVC does not track an empty folder.
    write_durably(target / "README.txt", README)
    _copy_measured(folder, target)


def import_store(source: Path, folder: Path) -> None:
    """Add an export's results to the store, and mend the store's damaged copies of them."""
    _copy_measured(source, folder)


def _copy_measured(source: Path, target: Path) -> None:
    origin, destination = format_folder(source), format_folder(target)
    for path in sorted(origin.glob("measured/*/[!.]*")):
        if (content := read_sealed(path)) is None:
            emit(Note(f"{path} is damaged, so it was not copied to {target}."))
        else:
            shelf = destination / path.parent.relative_to(origin)
            write_sealed(shelf, label_of(path), path.suffix, content)
