"""The published CAR T-cell tables and IBM's projections: fetched once, verified at every use."""

import os
from dataclasses import dataclass
from hashlib import sha256
from http.client import HTTPException
from io import BytesIO, StringIO
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd

from pqk.data.dataset import digest_of
from pqk.disk import write_atomically
from pqk.errors import PQKError
from pqk.events import progress

ADDRESS = (
    "https://raw.githubusercontent.com/Qiskit/documentation/{commit}/datasets/tutorials/pqk/{name}"
)
MIRROR_VARIABLE = "PQK_DATA_MIRROR"
MOTIF_COLUMNS = ("motif", "motif.1", "motif.2", "motif.3", "motif.4")
SPACER = 14

_SPACER_IN_SUPPLEMENT = 17
_MOST_BYTES = 10_000_000
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Published:
    """`digest` is of the parsed values, since upstream has respelled its files before."""

    name: str
    commit: str
    digest: str
    is_table: bool


PUBLISHED = (
    Published(
        "train_data.csv",
        "02926c7b2fd53a9e749e2f0420fbc7711b99649b",
        "64f7efcca56864519fb5637250f730102bcd650969c5abe2d5c54daa8cf68029",
        is_table=True,
    ),
    Published(
        "test_data.csv",
        "7d70461cb1a107317e12d27afdd0ff165faef49b",
        "096be09d8536f63e3ab47ba90833eeba5d0145555d5e6b91529c7279203e4bfc",
        is_table=True,
    ),
    Published(
        "projections_train.csv",
        "2cefea524a023c206dea91cd54da3e3bf39641a9",
        "3ba8c8e4206d5bcc2583312d755b04e662ad86c5f3cdf873f925f74a0d6833f1",
        is_table=False,
    ),
    Published(
        "projections_test.csv",
        "2cefea524a023c206dea91cd54da3e3bf39641a9",
        "669c50acc7cdee1418081b54a9bdbdc5aa24739eddd0e740d438246c51397002",
        is_table=False,
    ),
)
# Names the two tables together; recorded projections are looked up by it and a row's id.
TABLE_DIGEST = sha256("".join(f.digest for f in PUBLISHED if f.is_table).encode()).hexdigest()


@dataclass(frozen=True)
class CartFiles:
    """Verified files. Projections are space-separated, in IBM's order: qubit 59 first."""

    train: Path
    test: Path
    projections_train: Path
    projections_test: Path
    table_digest: str
    digests: dict[str, str]


def fetch(folder: str | Path = "data") -> CartFiles:
    """Verify the files in `folder`/cart, and fetch those that are not there."""
    paths = [Path(folder).expanduser() / "cart" / file.name for file in PUBLISHED]
    for file, path in zip(PUBLISHED, paths, strict=True):
        try:
            if path.exists():
                remedy = "Restore it, or delete it and run `pqk fetch`."
                _verified(file, path.read_bytes(), str(path), remedy)
            else:
                # Runs that fetch at once each write the same bytes, so they need no lock.
                write_atomically(path, _spelled(file, _obtain(file)))
        except OSError as error:
            raise PQKError(f"Cannot keep {path}: {error.strerror}. Check that folder.") from error
    train, test, projections_train, projections_test = paths
    digests = {file.name: file.digest for file in PUBLISHED}
    return CartFiles(train, test, projections_train, projections_test, TABLE_DIGEST, digests)


def parse_table(content: bytes) -> pd.DataFrame:
    """A published table, whether its lines are plain or each wrapped in quotes."""
    # Python's `float` rounds correctly, which not every version of pandas' own parser does.
    text = content.decode("utf-8-sig").replace('"', "")
    table = pd.read_csv(StringIO(text), dtype=object).astype(np.float64)
    return table.replace({name: {_SPACER_IN_SUPPLEMENT: SPACER} for name in MOTIF_COLUMNS})


def _parse_projections(content: bytes) -> pd.DataFrame:
    return pd.read_csv(BytesIO(content), sep=r"\s+", header=None, dtype=object).astype(np.float64)


def _verified(file: Published, content: bytes, origin: str, remedy: str) -> pd.DataFrame:
    problem = f"{origin} does not hold the published values: it is truncated or altered. {remedy}"
    try:
        values = parse_table(content) if file.is_table else _parse_projections(content)
    except ValueError as error:
        raise PQKError(problem) from error
    if digest_of(values) != file.digest:
        raise PQKError(problem)
    return values


def _obtain(file: Published) -> pd.DataFrame:
    if mirror := os.environ.get(MIRROR_VARIABLE):
        path = Path(mirror).expanduser() / "cart" / file.name
        remedy = (
            f"Point {MIRROR_VARIABLE} at a folder with an intact cart/{file.name}, or unset it."
        )
        try:
            return _verified(file, path.read_bytes(), str(path), remedy)
        except OSError as error:
            raise PQKError(f"Cannot read {path}: {error.strerror}. {remedy}") from error
    address = ADDRESS.format(commit=file.commit, name=file.name)
    remedy = f"Try again, or set {MIRROR_VARIABLE} to a folder that holds cart/{file.name}."
    try:
        with (
            progress(f"Downloading {file.name}"),
            urlopen(address, timeout=_TIMEOUT_SECONDS) as response,
        ):
            content = response.read(_MOST_BYTES)
    except (OSError, HTTPException) as error:
        raise PQKError(f"Cannot download {address}: {error}. {remedy}") from error
    return _verified(file, content, address, remedy)


def _spelled(file: Published, values: pd.DataFrame) -> bytes:
    """The same bytes for the same values, on any machine, because DVC hashes them."""
    lines = [list(values.columns)] if file.is_table else []
    lines += [
        [np.format_float_positional(value, trim="-") for value in row]
        for row in values.to_numpy(dtype=np.float64) + 0.0
    ]
    separator = "," if file.is_table else " "
    return "".join(separator.join(line) + "\n" for line in lines).encode()
