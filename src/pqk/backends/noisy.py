"""Aer under a noise model, through the estimator that hardware uses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qiskit import QuantumCircuit
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors
from qiskit_ibm_runtime import Executor

from pqk.arrays import Floats, distinct_rows
from pqk.backends.aer import AerBackend, AerPlan, Noise
from pqk.backends.compiled import Compiled, check_rows, compile_for, fake_device
from pqk.backends.estimator import Template, count_bases, quiet_client, read_estimates
from pqk.backends.protocol import Projections, RowOrigin
from pqk.backends.store import Estimates
from pqk.circuits.encoding import Encoding
from pqk.circuits.observables import Observables
from pqk.errors import TooCostlyError
from pqk.events import progress
from pqk.parallel import thread_count

BASIS = ["rz", "sx", "x", "cz", "measure"]
MOST_QUBITS = 20
MOST_DENSITY_QUBITS = 12
# Amplitudes updated for one row; roughly an hour on one core.
MOST_WORK_PER_ROW = 2e12
MOST_EXECUTIONS_PER_ROW = 10**7


@dataclass(frozen=True, eq=False)
class NoisyRunner:
    settings: AerBackend
    encoding: Encoding
    observables: Observables

    def plan(self, rows: Floats, origin: RowOrigin | None = None) -> AerPlan:
        check_rows(self.encoding, rows)
        self._method()
        source = self.settings.device or "a depolarising and readout model"
        return AerPlan(len(distinct_rows(rows)[0]), self.settings.shots, f"the noise of {source}")

    def project(self, rows: Floats, origin: RowOrigin | None = None) -> Projections:
        plan, settings = self.plan(rows), self.settings
        first, inverse = distinct_rows(rows)
        compiled, noise_model = self._device
        simulator = AerSimulator(
            method=self._method(), noise_model=noise_model, max_parallel_threads=thread_count()
        )
        results: list[Estimates] = []
        with quiet_client(), progress("Simulating with noise", len(first)) as advance:
            template = Template(compiled, self.observables, 1, settings.mitigation, settings.shots)
            executor = Executor(simulator)
            executor.options.simulator.angle_decimals = 12
            # A row at a time, each with its own seed, so that none depends on its company.
            for row, random in zip(rows[first], settings.generators(rows[first]), strict=True):
                executor.options.simulator.seed_simulator = int(random.integers(2**31))
                result = executor.run(template.program(row[None])).result()
                results.append(read_estimates(result, settings.mitigation))
                advance(1)
        parts = [estimates.arrays for estimates in results]
        stacked = Estimates(
            **{name: np.vstack([part[name] for part in parts]) for name in parts[0]}
        )
        return stacked.take(inverse).projections(settings.provenance(plan))

    @cached_property
    def _device(self) -> tuple[Compiled, NoiseModel]:
        name, level = self.settings.device, self.settings.optimization_level
        width = self.encoding.circuit.num_qubits
        if width > MOST_QUBITS:
            raise _too_costly(width)
        if name is None:
            target = Target.from_configuration(BASIS, width)
            return compile_for(self.encoding, "Aer", target, level), _model(self.settings.noise)
        with quiet_client():
            target = fake_device(name).target
            compiled, used = _without_idle_qubits(compile_for(self.encoding, name, target, level))
            return compiled, _device_model(target, used)

    def _method(self) -> str:
        """One density matrix for each randomization, or one trajectory a shot if that is less."""
        compiled, mitigation = self._device[0], self.settings.mitigation
        width, shots = compiled.circuit.num_qubits, self.settings.shots
        work = {"statevector": shots * 2**width}
        if width <= MOST_DENSITY_QUBITS:
            work["density_matrix"] = mitigation.split(shots)[0] * 4**width
        method = min(work, key=work.__getitem__)
        bases = count_bases(compiled, self.observables)
        gates = compiled.circuit.size() * sum(mitigation.factors) * bases
        executions = shots * len(mitigation.factors) * bases
        if width > MOST_QUBITS or gates * work[method] > MOST_WORK_PER_ROW:
            raise _too_costly(width)
        if executions > MOST_EXECUTIONS_PER_ROW:
            raise TooCostlyError(
                f"Each row would take {executions:,} noisy shots, and the limit is "
                f"{MOST_EXECUTIONS_PER_ROW:,}. Lower backend.shots."
            )
        return method


def _too_costly(width: int) -> TooCostlyError:
    return TooCostlyError(
        f"Noise on this circuit's {width} qubits is too costly to simulate. Use fewer qubits "
        f"(at most {MOST_QUBITS}), gates or shots; with no backend.device and no backend.noise, "
        "shot noise alone works at any width."
    )


def _without_idle_qubits(compiled: Compiled) -> tuple[Compiled, list[int]]:
    """The estimator measures every qubit of a circuit, so Aer would simulate the whole device."""
    wide = compiled.circuit
    gates = [(g.operation, [wide.find_bit(q).index for q in g.qubits]) for g in wide.data]
    used = sorted({*compiled.ends, *(qubit for _, qubits in gates for qubit in qubits)})
    narrow = QuantumCircuit(len(used))
    for operation, qubits in gates:
        narrow.append(operation, [used.index(qubit) for qubit in qubits])
    return Compiled(narrow, compiled.layout, tuple(map(used.index, compiled.ends))), used


def _device_model(target: Target, used: list[int]) -> NoiseModel:
    part = Target(num_qubits=len(used))
    part.qubit_properties = [target.qubit_properties[qubit] for qubit in used]
    for name in target.operation_names:
        properties = {
            tuple(map(used.index, qubits)): value
            for qubits, value in target[name].items()
            if qubits is not None and set(qubits) <= set(used)
        }
        if properties:
            part.add_instruction(target.operation_from_name(name), properties, name)
    model = NoiseModel(basis_gates=list(part.operation_names))
    for name, qubits, error in basic_device_gate_errors(target=part):
        model.add_quantum_error(error, name, qubits)
    for qubits, error in basic_device_readout_errors(target=part):
        model.add_readout_error(error, qubits)
    return model


def _model(noise: Noise) -> NoiseModel:
    model = NoiseModel(basis_gates=BASIS)
    model.add_all_qubit_quantum_error(depolarizing_error(noise.one_qubit, 1), ["sx", "x"])
    model.add_all_qubit_quantum_error(depolarizing_error(noise.two_qubit, 2), ["cz"])
    flip = noise.readout
    model.add_all_qubit_readout_error(ReadoutError([[1 - flip, flip], [flip, 1 - flip]]))
    return model
