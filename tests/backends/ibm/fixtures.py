import pytest
from qiskit_ibm_runtime.accounts import management

from pqk.events import listening
from tests.backends.ibm.lab import Clock
from tests.backends.ibm.standin import StandIn


@pytest.fixture
def clock():
    skipping = Clock()
    with skipping.installed():
        yield skipping


@pytest.fixture
def ibm(monkeypatch, tmp_path, clock):
    """The stand-in, with this process pointed at it and away from any saved account."""
    accounts = str(tmp_path / "accounts.json")
    monkeypatch.setattr(management, "_DEFAULT_ACCOUNT_CONFIG_JSON_FILE", accounts)
    with StandIn() as standin:
        for name, value in standin.environment.items():
            monkeypatch.setenv(name, value)
        yield standin


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def events():
    heard = []
    with listening(heard.append):
        yield heard
