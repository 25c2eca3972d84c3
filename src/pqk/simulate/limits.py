"""What exact simulation may spend, and how it says that a circuit needs more."""

from dataclasses import dataclass
from math import inf

from pqk.circuits.observables import Observables
from pqk.errors import PQKError, TooCostlyError
from pqk.simulate.cones import LightCones
from pqk.simulate.gates import Lowered

MEGABYTE = 2**20


@dataclass(frozen=True)
class Limits:
    memory_mb: int = 4096
    max_row_seconds: float = 600.0
    mps_tolerance: float = 1e-4
    mps_max_bond: int = 64

    def __post_init__(self) -> None:
        for name in ("memory_mb", "max_row_seconds", "mps_max_bond"):
            if not 0 < getattr(self, name) < inf:
                raise PQKError(f"The backend's {name} must be above 0, not {getattr(self, name)}.")
        if not 0 <= self.mps_tolerance < 1:
            raise PQKError(
                f"The backend's mps_tolerance must be from 0 (no MPS) to below 1, "
                f"not {self.mps_tolerance}."
            )

    @property
    def memory(self) -> int:
        return self.memory_mb * MEGABYTE

    def refusal(self, circuit: Lowered, observables: Observables, mps_fault: str) -> TooCostlyError:
        n = circuit.n_qubits
        finder = LightCones(circuit.gates)
        samples = observables[:: max(1, len(observables) // 10)]
        cones = filter(None, (finder.find((observable,), n) for observable in samples))
        width = max(len(qubits) for qubits, _ in cones)
        return TooCostlyError(
            f"No exact engine can do this circuit on these rows. It entangles {n} qubits with "
            f"{len(circuit.gates):,} gates, and a light cone spans {width} of them: a state of "
            f"{_state_size(width)}, with about 2^{width} operations a gate. The limits are "
            f"memory_mb={self.memory_mb} and max_row_seconds={self.max_row_seconds:g}. "
            f"{mps_fault} Use fewer repetitions or features, or on a ZZ chain, multiples of pi/2 "
            "in double precision; raise the backend's limits; or run on hardware (backend=ibm)."
        )


def _state_size(qubits: int) -> str:
    units = ("bytes", "KB", "MB", "GB", "TB", "PB", "EB")
    thousands, rest = divmod(qubits + 4, 10)
    return f"{2**rest} {units[thousands]}" if thousands < len(units) else f"2^{qubits + 4} bytes"
