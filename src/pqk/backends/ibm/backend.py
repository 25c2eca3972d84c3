"""The settings of a measurement on IBM hardware."""

from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal
from uuid import uuid4

from pqk.backends.files import DEFAULT_STORE
from pqk.backends.mitigation import Mitigation, require_count
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.errors import PQKError, check_choice

if TYPE_CHECKING:
    from pqk.backends.ibm.runner import IBMRunner

PLANS = ("auto", "paid", "open")


@dataclass(frozen=True)
class IBMBackend:
    """Measures on `device`, or else on the least busy one, and pays for each row once.

    Without `max_qpu_minutes` nothing is submitted. One limit covers everything that shares an
    `invocation`: by default, every use of this object and of its copies. `account` names a saved
    account, and `wait=False` leaves as soon as the jobs are submitted.
    """

    name: ClassVar[str] = "ibm"
    simulated: ClassVar[bool] = False

    device: str | None = None
    shots: int = 30_000
    mitigation: Mitigation = field(default_factory=Mitigation)
    optimization_level: int = 3
    layout: tuple[int, ...] | None = None
    plan: Literal["auto", "paid", "open"] = "auto"
    account: str | None = None
    max_qpu_minutes: float | None = None
    invocation: str | None = None
    wait: bool = True
    store: str = DEFAULT_STORE

    def __post_init__(self) -> None:
        require_count("shots", self.shots)
        require_count("optimization_level", self.optimization_level, 0, 3)
        check_choice("backend.plan", self.plan, PLANS)
        if self.layout is not None and self.device is None:
            raise PQKError("backend.layout names one device's qubits: set backend.device too.")
        if (limit := self.max_qpu_minutes) is not None:
            if isinstance(limit, bool) or not 0 <= limit < inf:
                raise PQKError(f"backend.max_qpu_minutes is {limit}; give a number of minutes.")
            object.__setattr__(self, "invocation", self.invocation or uuid4().hex)
        # A change of working folder must not hide what was paid for.
        object.__setattr__(self, "store", str(Path(self.store).expanduser().absolute()))

    def prepare(self, encoding: Encoding, observables: Observables) -> "IBMRunner":
        from pqk.backends.ibm.runner import IBMRunner

        return IBMRunner(self, encoding, observables)
