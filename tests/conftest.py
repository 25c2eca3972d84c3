import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.offline import sitecustomize

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DVC_NO_ANALYTICS="1", MPLBACKEND="agg")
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
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing(f"needs the folder that {variable} names, and {folder} does not exist")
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
def pqk_command():
    return [sys.executable, "-m", "pqk"]
