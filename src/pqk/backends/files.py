"""How the store and the journal reach the disk: whole files or none, under a format version."""

import re
from hashlib import sha256
from pathlib import Path

from pqk.disk import write_atomically
from pqk.errors import PQKError

FORMAT = 1
DEFAULT_STORE = ".pqk"
SEAL_LENGTH = 16


class StoreWriteError(PQKError):
    """The disk refused a file. What was written before is intact."""


def format_folder(store: str | Path) -> Path:
    """Where this release's format lives. A later format may hold paid results that it misses."""
    root = Path(store).expanduser()
    for folder in root.glob("v*"):
        if re.fullmatch(r"v\d+", folder.name) and int(folder.name[1:]) > FORMAT:
            raise PQKError(f"{folder} was written by a later release of pqk. Upgrade pqk.")
    return root / f"v{FORMAT}"


def write_durably(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except OSError as error:
        raise unwritable(path.parent, error) from error


def unwritable(folder: Path, error: OSError) -> StoreWriteError:
    return StoreWriteError(
        f"Cannot write to {folder}: {error.strerror}. Stored results are intact, and finished "
        "jobs wait at IBM. Free some space or mend that folder, then run the same command."
    )


def write_sealed(folder: Path, label: str, suffix: str, content: bytes) -> Path:
    """Write a file whose name holds its digest, so that no other content can take its place."""
    path = folder / f"{label}.{_seal(content)}{suffix}"
    if read_sealed(path) is None:
        write_durably(path, content)
    return path


def read_sealed(path: Path) -> bytes | None:
    """The file's content, or None if it is missing or no longer matches its name."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content if path.stem.endswith(f".{_seal(content)}") else None


def label_of(path: Path) -> str:
    return path.name.partition(".")[0]


def _seal(content: bytes) -> str:
    return sha256(content).hexdigest()[:SEAL_LENGTH]
