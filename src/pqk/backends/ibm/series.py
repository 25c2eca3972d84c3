"""One circuit under one set of hardware settings, and where it runs."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING

from qiskit import qpy
from qiskit.providers import BackendV2

from pqk.backends.compiled import FAKE_PREFIX, Compiled, check_fits, compile_for, fake_device
from pqk.backends.files import read_sealed, write_sealed
from pqk.backends.ibm.backend import IBMBackend
from pqk.backends.ibm.journal import Placement
from pqk.backends.keys import circuit_key, content_key
from pqk.backends.store import Shelf
from pqk.circuits.encoding import Encoding
from pqk.circuits.files import to_qpy
from pqk.circuits.observables import Observables

if TYPE_CHECKING:
    from pqk.backends.ibm.client import Client


@dataclass(frozen=True, eq=False)
class Site:
    """A device, the instance that pays for it, and the circuit as it runs there."""

    device: BackendV2
    instance: str
    limits: str
    compiled: Compiled

    @property
    def placement(self) -> Placement:
        return Placement(self.device.name, self.compiled.layout)


@dataclass(frozen=True, eq=False)
class Series:
    """The device is no part of the key, so that "least busy" finds its results offline."""

    settings: IBMBackend
    encoding: Encoding
    observables: Observables
    _transpiled: dict[str, Compiled] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        return content_key(
            {
                "backend": IBMBackend.name,
                "circuit": circuit_key(self.encoding),
                "optimization_level": int(self.settings.optimization_level),
                **self.settings.mitigation.physics(self.settings.shots),
            }
        )

    @property
    def shelf(self) -> Shelf:
        return Shelf.of(self.settings.store, "measured", self.key)

    @property
    def is_fake(self) -> bool:
        return (self.settings.device or "").startswith(FAKE_PREFIX)

    def allows(self, placement: Placement) -> bool:
        device, layout = self.settings.device, self.settings.layout
        return device in (None, placement.device) and tuple(layout or ()) in ((), placement.layout)

    def site(self, client: "Client | None", placement: Placement | None) -> Site:
        """The placement that is in use, or else a new one. A fake device needs no client."""
        settings = self.settings
        name = placement.device if placement else settings.device
        if client is None:
            device, instance, is_open_plan = fake_device(str(name)), "", False
        else:
            device, instance = client.device(name, self.encoding.circuit.num_qubits)
            is_open_plan = client.is_open_plan(instance)
        layout = placement.layout if placement else settings.layout
        compiled = self.kept_circuit(placement) or self._transpiled.get(device.name)
        if compiled is None or (layout and compiled.layout != tuple(layout)):
            compiled = self._transpiled[device.name] = compile_for(
                self.encoding, device.name, device.target, settings.optimization_level, layout
            )
        else:
            check_fits(compiled, device.name, device.target)
        usual_limits = "open" if is_open_plan else "paid"
        limits = usual_limits if settings.plan == "auto" else settings.plan
        return Site(device, instance, limits, compiled)

    def keep_circuit(self, site: Site) -> None:
        """Rows that are added later then run the very same gates on the same qubits."""
        if self.kept_circuit(site.placement) is None:
            content = to_qpy(site.compiled.circuit)
            write_sealed(self.shelf.folder, _circuit_label(site.placement), ".qpy", content)

    def kept_circuit(self, placement: Placement | None) -> Compiled | None:
        if placement is None:
            return None
        for path in sorted(self.shelf.folder.glob(f"{_circuit_label(placement)}.*.qpy")):
            if content := read_sealed(path):
                return Compiled.of(qpy.load(BytesIO(content))[0])
        return None


def _circuit_label(placement: Placement) -> str:
    return f"circuit-{content_key(asdict(placement))[:12]}"
