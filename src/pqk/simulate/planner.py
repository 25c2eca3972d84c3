"""Choosing, for each independent part and the rows that have it, the cheapest exact method."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pqk.arrays import Floats, Indices, distinct_rows
from pqk.circuits.observables import Observables
from pqk.simulate.engine import Engine, Method
from pqk.simulate.fermions import free_fermions
from pqk.simulate.gates import Lowered
from pqk.simulate.limits import Limits
from pqk.simulate.mps import MatrixProductState
from pqk.simulate.parts import Part, PartKey, Splitter
from pqk.simulate.statevector import light_cones, statevector
from pqk.simulate.sweep import sweep

Engines = tuple[Engine, ...]
# In rising order of what it costs to ask them.
QUICK_ENGINES: Engines = (statevector, free_fermions)
ENGINES: Engines = (*QUICK_ENGINES, light_cones, sweep)
# Planning is Python, and often costs more than simulating: it stops once it cannot pay.
PLANNING_SECONDS_A_GATE = 1e-5
PLANNING_SECONDS_A_PART = 3e-4
WORTH_DEDUPLICATING_SECONDS = 1e-6
TOO_SMALL_TO_SPLIT = 6
WORTH_PRICING_SECONDS = 1.0
MOST_REMEMBERED_GATES = 200_000

# A method and, for each row, whether it falls to that method.
Share = tuple[Method, NDArray[np.bool_]]


@dataclass(frozen=True, eq=False)
class Assignment:
    """`method` runs on the rows `computed`, and `rows[i]` takes the result `copies[i]`."""

    part: Part
    method: Method
    rows: Indices
    computed: Indices
    copies: Indices

    @property
    def seconds(self) -> float:
        return len(self.computed) * self.method.seconds

    @property
    def exact(self) -> bool:
        return not isinstance(self.method, MatrixProductState)

    def angles(self, all_angles: Floats, chunk: slice = slice(None)) -> Floats:
        return self.part.angles(all_angles, self.computed[chunk])


class Planner:
    def __init__(self, circuit: Lowered, observables: Observables, limits: Limits) -> None:
        self._splitter, self._limits = Splitter(circuit, observables), limits
        self._offers: dict[PartKey, _Offers] = {}
        self._remembered_gates = 0
        self.row_bytes = self._splitter.row_bytes
        self._widest = max(len(self._splitter.qubits(key)) for key in self._splitter.general)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_offers": {}, "_remembered_gates": 0}

    def assign(self, angles: Floats) -> list[Assignment]:
        """Cover every row's measured qubits. Rows that no exact engine takes go to the MPS."""
        general = dict.fromkeys(self._splitter.general, np.arange(len(angles)))
        own = None if self._widest <= TOO_SMALL_TO_SPLIT else self._splitter.split(angles)
        if own is None:
            return self._assign(general, angles)
        planning = sum(
            PLANNING_SECONDS_A_PART + 3 * PLANNING_SECONDS_A_GATE * self._splitter.gate_count(key)
            for key in own
        )
        # Rows that each have parts of their own may be cheaper to simulate unsplit than to plan.
        engines = ENGINES if planning > WORTH_PRICING_SECONDS else QUICK_ENGINES
        whole = self._assign(general, angles, engines)
        if all(a.exact for a in whole) and sum(a.seconds for a in whole) < planning:
            return whole
        return self._assign(own, angles)

    def _assign(
        self, groups: dict[PartKey, Indices], angles: Floats, engines: Engines = ENGINES
    ) -> list[Assignment]:
        return [
            assignment
            for key, rows in groups.items()
            for assignment in self._offers_for(key).assign(angles, rows, engines)
        ]

    def _offers_for(self, key: PartKey) -> "_Offers":
        offers = self._offers.get(key)
        if offers is None:
            offers = _Offers(self._splitter.part(key), self._limits)
            if self._remembered_gates > MOST_REMEMBERED_GATES:
                self._offers, self._remembered_gates = {}, 0
            self._offers[key] = offers
            self._remembered_gates += 1 + len(offers.part.circuit.gates)
        return offers


class _Offers:
    """What the engines offer for one part; each is asked at most once."""

    def __init__(self, part: Part, limits: Limits) -> None:
        self.part, self._limits = part, limits
        self._methods: dict[Engine, Method | None] = {}

    def assign(self, all_angles: Floats, rows: Indices, engines: Engines) -> Iterator[Assignment]:
        first = copies = np.arange(len(rows))
        simplest = self._method(statevector)
        # The backend has already dropped repeats of whole rows.
        is_whole = len(self.part.slots) == all_angles.shape[1]
        if not is_whole and (simplest is None or simplest.seconds > WORTH_DEDUPLICATING_SECONDS):
            first, copies = distinct_rows(self.part.angles(all_angles, rows))
        for method, chosen in self._choose(all_angles, rows[first], engines):
            if chosen.all():
                yield Assignment(self.part, method, rows, rows[first], copies)
            else:
                served = chosen[copies]
                places = (np.cumsum(chosen) - 1)[copies[served]]
                yield Assignment(self.part, method, rows[served], rows[first[chosen]], places)

    def _choose(self, all_angles: Floats, rows: Indices, engines: Engines) -> list[Share]:
        """Ask the engines in turn, until the rows would cost less than asking another."""
        asking = PLANNING_SECONDS_A_PART + PLANNING_SECONDS_A_GATE * len(self.part.circuit.gates)
        methods = []
        for engine in engines:
            if method := self._method(engine):
                methods.append(method)
                if method.seconds * len(rows) < asking:
                    shares = self._share_out(methods, all_angles, rows)
                    if len(shares) == 1 and shares[0][0] is method:
                        return shares
        return self._share_out(methods, all_angles, rows)

    def _share_out(self, methods: list[Method], all_angles: Floats, rows: Indices) -> list[Share]:
        shares: list[Share] = []
        left = np.ones(len(rows), dtype=bool)
        for method in sorted(methods, key=lambda method: method.seconds):
            chosen = left.copy()
            chosen[left] = method.accepts(self.part.angles(all_angles, rows[left]))
            if chosen.any():
                shares.append((method, chosen))
                left &= ~chosen
            if not left.any():
                return shares
        return [*shares, (self._last_resort, left)]

    def _method(self, engine: Engine) -> Method | None:
        if engine not in self._methods:
            method = engine(self.part.circuit, self.part.observables)
            self._methods[engine] = method if method and self._affordable(method) else None
        return self._methods[engine]

    def _affordable(self, method: Method) -> bool:
        return (
            method.memory <= self._limits.memory and method.seconds <= self._limits.max_row_seconds
        )

    @cached_property
    def _last_resort(self) -> MatrixProductState:
        return MatrixProductState(self.part.circuit, self.part.observables, self._limits)
