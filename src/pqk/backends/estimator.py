"""From rows to a program for IBM's estimator, and from its result to estimates.

Hardware and Aer both go through here. The client's `Estimator.run` is `prepare` followed by
`Executor.run`. They are called apart because `prepare` takes many seconds on a deep circuit,
while its work does not depend on the rows' values, and so serves every job of the same size.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from qiskit.primitives import PrimitiveResult
from qiskit.quantum_info import PauliList
from qiskit_ibm_runtime import Executor
from qiskit_ibm_runtime.executor_estimator.prepare import prepare
from qiskit_ibm_runtime.options_models import EstimatorOptions, ExecutorOptions
from qiskit_ibm_runtime.quantum_program import QuantumProgram
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS
from samplomatic.quantum_program import SamplexItem

from pqk.arrays import Floats
from pqk.backends.compiled import Compiled
from pqk.backends.mitigation import Mitigation
from pqk.backends.store import Estimates
from pqk.circuits.observables import Observables


@contextmanager
def quiet_client() -> Iterator[None]:
    """The client warns and logs about accounts and fits; what matters is reported as events."""
    logger = logging.getLogger("qiskit_ibm_runtime")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def estimator_options(mitigation: Mitigation, shots: int) -> EstimatorOptions:
    randomizations, shots_each = mitigation.split(shots)
    options = EstimatorOptions(resilience_level=0, default_shots=shots)
    options.twirling.enable_gates = mitigation.twirling
    options.twirling.enable_measure = mitigation.readout or mitigation.twirling
    options.twirling.num_randomizations = randomizations
    options.twirling.shots_per_randomization = shots_each
    options.twirling.strategy = "active-accum"
    options.resilience.measure_mitigation = mitigation.readout
    if mitigation.noise_factors:
        options.resilience.zne_mitigation = True
        options.resilience.zne.amplifier = "gate_folding"
        options.resilience.zne.noise_factors = mitigation.factors
        # An exponential through two points has no residual by which a wild fit is rejected.
        if len(mitigation.factors) == 2:
            options.resilience.zne.extrapolator = "linear"
    return options


def count_bases(compiled: Compiled, observables: Observables) -> int:
    """Into how many measurement bases the estimator groups these observables."""
    paulis = PauliList([operator.paulis[0] for operator in compiled.paulis(observables)])
    return len(paulis.group_commuting(qubit_wise=True))


class Template:
    """A prepared program for `size` rows, into which any such rows can be put."""

    def __init__(
        self,
        compiled: Compiled,
        observables: Observables,
        size: int,
        mitigation: Mitigation,
        shots: int,
    ) -> None:
        self._columns = compiled.columns
        # Each value is its own position, so the program shows where real values belong.
        positions = np.arange(size * len(self._columns), dtype=float).reshape(size, 1, -1)
        pub = (compiled.circuit, compiled.paulis(observables), positions)
        self._program, _ = prepare([pub], estimator_options(mitigation, shots))

    def program(self, rows: Floats, label: str = "") -> QuantumProgram:
        """`label` travels with the job, and can be read back from it."""
        values = rows[:, self._columns].ravel()
        program = QuantumProgram(
            self._program.shots,
            [_with_values(item, values) for item in self._program.items],
            passthrough_data={**self._program.passthrough_data, "pqk": label},
        )
        program._semantic_role = "estimator_v2"
        return program


def payload_bytes(program: QuantumProgram) -> int:
    """The size of the program as the client sends it."""
    encode = QUANTUM_PROGRAM_PARAMS_CONVERTERS[Executor._SCHEMA_VERSION].encoder
    return len(encode(program, ExecutorOptions()).model_dump_json())


def _with_values(item: SamplexItem, values: Floats) -> SamplexItem:
    arguments = dict(item.samplex_arguments)
    if "parameter_values" not in arguments:
        return item
    arguments["parameter_values"] = values[arguments["parameter_values"].astype(np.intp)]
    return SamplexItem(item.circuit, item.samplex, samplex_arguments=arguments, shape=item.shape)


def read_estimates(result: PrimitiveResult, mitigation: Mitigation) -> Estimates:
    data: Any = result[0].data
    if not mitigation.noise_factors:
        return Estimates(data.evs, data.stds)
    # A fit's own error rests on few residuals and may be zero or infinite, and the fit may fail.
    # A straight line through the noise factors gives the least error, and the value of last resort.
    line = np.polyfit(mitigation.factors, np.eye(len(mitigation.factors)), 1)[1]
    least_errors = np.sqrt(data.stds_noise_factors**2 @ line**2)
    fitted = np.isfinite(data.evs) & np.isfinite(data.stds)
    return Estimates(
        np.where(fitted, data.evs, data.evs_noise_factors @ line),
        np.where(fitted, np.maximum(data.stds, least_errors), least_errors),
        data.evs_noise_factors,
        data.stds_noise_factors,
    )
