import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.needs import lacking
from tests.offline import sitecustomize

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DVC_NO_ANALYTICS="1", MPLBACKEND="agg")
# Tests that build environments install from the cache that `make test` fills beforehand.
os.environ.update(UV_OFFLINE="1", UV_CONSTRAINT=str(ROOT / "constraints.txt"))
for name in list(os.environ):
    if name.startswith(("QISKIT_IBM_", "MLFLOW_TRACKING_", "MLFLOW_REGISTRY_", "MLFLOW_RUN_")):
        del os.environ[name]
if SHARED.is_dir():
    os.environ.setdefault("PQK_DATA_MIRROR", str(SHARED / "data"))
# Python processes that tests start get the same network guard as this one.
os.environ["PYTHONPATH"] = str(Path(sitecustomize.__file__).parent)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def outside_folder(variable, default):
    """Published data and reference answers stay out of git. Only CI must have them."""
    folder = Path(os.environ.get(variable, default)).resolve()
    if not folder.is_dir():
        lacking(f"the folder that {variable} names, and {folder} does not exist")
    return folder


@pytest.fixture(scope="session")
def mirror():
    """The folder that holds `cart/`, as published."""
    return outside_folder("PQK_DATA_MIRROR", SHARED / "data")


@pytest.fixture(scope="session")
def reference():
    """The folder of right answers computed outside the project."""
    return outside_folder("PQK_REFERENCE", SHARED / "reference")


@pytest.fixture(scope="session")
def cached_packages():
    """Call it with the version of Python that a test will build an environment for."""

    def require(python=f"{sys.version_info.major}.{sys.version_info.minor}"):
        if not Path(sys.prefix, f"cached-{python}").exists():
            lacking(f"Python {python} and its packages in uv's cache, which `make test` fills")

    return require


@pytest.fixture(scope="session")
def pqk_command():
    return [sys.executable, "-m", "pqk"]
