"""Where projections come from: a simulator, IBM hardware or a recording."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pqk.backends.aer import AerBackend
    from pqk.backends.exact import ExactBackend
    from pqk.backends.ibm.backend import IBMBackend
    from pqk.backends.recorded import RecordedBackend
    from pqk.backends.stored import StoredBackend

__all__ = ["AerBackend", "ExactBackend", "IBMBackend", "RecordedBackend", "StoredBackend"]

# Loaded on first use, so that each backend waits only for its own libraries.
_HOMES = {
    "AerBackend": "pqk.backends.aer",
    "ExactBackend": "pqk.backends.exact",
    "IBMBackend": "pqk.backends.ibm.backend",
    "RecordedBackend": "pqk.backends.recorded",
    "StoredBackend": "pqk.backends.stored",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pqk.backends' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
