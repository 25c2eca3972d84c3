"""What a run was made from: library versions, and the data's digests."""

import hashlib
import json
import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pqk

LIBRARIES = (
    "category-encoders",
    "hydra-core",
    "mlflow",
    "numba",
    "numpy",
    "pandas",
    "qiskit",
    "qiskit-aer",
    "qiskit-ibm-runtime",
    "scikit-learn",
    "scipy",
    "skops",
)


@cache
def library_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in LIBRARIES}
    return {"pqk": pqk.__version__, "python": platform.python_version(), **libraries}


def dvc_file_hash(path: Path) -> str:
    """The `md5` that `dvc add` gives this file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def dvc_folder_hash(folder: Path, files: Iterable[Path]) -> str:
    """The `md5` that `dvc add` gives a folder of these files. It needs no DVC repository."""
    by_name = {path.relative_to(folder).as_posix(): path for path in files}
    listing = [{"md5": dvc_file_hash(by_name[name]), "relpath": name} for name in sorted(by_name)]
    return hashlib.md5(json.dumps(listing).encode(), usedforsecurity=False).hexdigest() + ".dir"
