"""Where projections come from: a simulator, IBM hardware or a recording."""

from typing import TYPE_CHECKING

from pqk.lazy import lazy_exports

if TYPE_CHECKING:
    from pqk.backends.aer import AerBackend
    from pqk.backends.exact import ExactBackend
    from pqk.backends.ibm.backend import IBMBackend
    from pqk.backends.recorded import RecordedBackend
    from pqk.backends.stored import StoredBackend

__all__ = ["AerBackend", "ExactBackend", "IBMBackend", "RecordedBackend", "StoredBackend"]

# Loaded on first use, so that each backend waits only for its own libraries.
__getattr__ = lazy_exports(
    __name__,
    {
        "AerBackend": "aer",
        "ExactBackend": "exact",
        "IBMBackend": "ibm.backend",
        "RecordedBackend": "recorded",
        "StoredBackend": "stored",
    },
)
