"""What a measurement would involve, in words and as data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from math import ceil
from typing import Any

from pqk.backends.ibm.advice import Advice
from pqk.backends.ibm.packing import PlannedJob


@dataclass(frozen=True, eq=False)
class HardwarePlan:
    """Rows are distinct rows. `jobs` are those still to submit; times are QPU seconds."""

    device: str
    layout: tuple[int, ...]
    rows: int
    stored_rows: int
    submitted_rows: int
    shots: int
    physics: Mapping[str, Any]
    counts: Mapping[str, Any] = field(default_factory=dict)
    jobs: tuple[PlannedJob, ...] = ()
    limits: str | None = None
    committed_seconds: float = 0.0
    advice: Advice | None = None

    @property
    def seconds(self) -> float:
        return sum(job.seconds for job in self.jobs)

    @property
    def needed_minutes(self) -> float:
        """The least limit that covers this plan, rounded up to what a user would type."""
        minutes = (self.seconds + self.committed_seconds) / 60
        return ceil(minutes) if minutes > 10 else ceil(minutes * 100) / 100

    def as_dict(self) -> dict[str, Any]:
        return {
            "backend": "ibm",
            "device": self.device,
            "layout": list(self.layout),
            "rows": self.rows,
            "stored_rows": self.stored_rows,
            "submitted_rows": self.submitted_rows,
            "shots": self.shots,
            "mitigation": dict(self.physics),
            **self.counts,
            "limits": self.limits,
            "jobs": len(self.jobs),
            "batches": len({job.batch for job in self.jobs}),
            "executions": sum(job.executions for job in self.jobs),
            "qpu_minutes": self.seconds / 60,
            "time_cap_minutes": sum(job.time_cap for job in self.jobs) / 60,
            "committed_qpu_minutes": self.committed_seconds / 60,
            "advice": self.advice and asdict(self.advice),
        }

    def __str__(self) -> str:
        facts = self.as_dict()
        lines = {"Device": f"{self.device}, {len(self.layout)} qubits"}
        if self.counts:
            lines["Circuit"] = (
                f"depth {facts['depth']:,}, {facts['two_qubit_gates']:,} two-qubit gates"
            )
        lines["Rows"] = (
            f"{self.rows:,} distinct: {self.stored_rows:,} stored, {self.submitted_rows:,} "
            f"submitted, {self.rows - self.stored_rows - self.submitted_rows:,} to submit"
        )
        if self.jobs:
            factors = ", ".join(f"{factor:g}" for factor in self.physics["noise_factors"])
            lines["Shots"] = f"{self.shots:,} for each row, basis and noise factor ({factors})"
            lines["Jobs"] = (
                f"{facts['jobs']:,} in {facts['batches']:,} batch(es), {facts['executions']:,} "
                f"executions, within the limits of the {self.limits} plan"
            )
            lines["QPU time"] = (
                f"about {minutes(self.seconds)} (the jobs' time caps add up to "
                f"{minutes(60 * facts['time_cap_minutes'])})"
            )
        if self.committed_seconds:
            lines["Committed"] = f"{minutes(self.committed_seconds)} already, within the same limit"
        table = [f"  {name:<10} {value}" for name, value in lines.items()]
        return "\n".join(
            ["Hardware plan", *table, *(self.advice.sentences() if self.advice else ())]
        )


def minutes(seconds: float) -> str:
    value = seconds / 60
    return f"{value:,.0f} minutes" if value >= 100 else f"{value:.3g} minutes"
