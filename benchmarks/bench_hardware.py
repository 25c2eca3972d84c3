"""Preparing the CAR T-cell measurement for `fake_fez`, against the tutorial's job for each row.

Both sides transpile, apply the same mitigation and encode each job. pqk's time also holds its
plan, its journal and the uploads to the tests' loopback stand-in, but not the pauses that IBM's
rate limit imposes on both.
"""

import json
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib import import_module
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import numpy as np
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_ibm_runtime.executor_estimator.prepare import prepare
from qiskit_ibm_runtime.fake_provider import FakeFez

from benchmarks.harness import Race, Reading, seconds
from pqk import QuantumProjector
from pqk.backends import AerBackend, IBMBackend
from pqk.backends.estimator import estimator_options, payload_bytes, quiet_client
from pqk.backends.mitigation import Mitigation
from pqk.circuits import HeisenbergMap, ZZMap
from pqk.data.cart import Cart
from pqk.errors import NotMeasuredYet
from tests.backends.ibm.lab import Clock
from tests.backends.ibm.standin import StandIn

TIMED_ROWS = 2


def cart_rows() -> np.ndarray:
    table = Cart().load().table
    return np.eye(15)[table.to_numpy(dtype=int)].reshape(len(table), 60) * np.pi / 2


def tutorial_seconds(rows: np.ndarray, settings: IBMBackend) -> float:
    """Each row is bound, transpiled and prepared as a job of its own."""
    passes = generate_preset_pass_manager(3, FakeFez())
    feature_map = zz_feature_map(60, reps=24, entanglement="pairwise")
    options = estimator_options(settings.mitigation, settings.shots)
    paulis = [SparsePauliOp.from_sparse_list([(p, [q], 1)], 60) for p in "XYZ" for q in range(60)]

    def one_job(row: np.ndarray) -> None:
        circuit = passes.run(feature_map.assign_parameters(row))
        observables = [pauli.apply_layout(circuit.layout) for pauli in paulis]
        payload_bytes(prepare([(circuit, observables)], options)[0])

    return len(rows) * min(seconds(lambda row=row: one_job(row)) for row in rows[:TIMED_ROWS])


def submit_to_standin(rows: np.ndarray) -> tuple[float, list[int]]:
    """The seconds that it takes, and each job's bytes. Only loopback is reachable afterwards."""
    import_module("tests.offline.sitecustomize")
    with StandIn() as ibm, Clock().installed(), TemporaryDirectory() as store:
        os.environ.update(ibm.environment)
        ibm.queues, ibm.paused = {"ibm_fez": 0}, True
        backend = IBMBackend(max_qpu_minutes=300, wait=False, store=store)

        def submit() -> None:
            with suppress(NotMeasuredYet):
                QuantumProjector(ZZMap(24), backend=backend).fit_transform(rows)

        return seconds(submit), [len(json.dumps(job.request)) for job in ibm.jobs.values()]


def mitigation_errors() -> tuple[float, float]:
    rows = np.random.default_rng(0).uniform(-1, 1, (6, 3))
    exact = QuantumProjector(HeisenbergMap(2)).fit_transform(rows)

    def error(**settings: Mitigation) -> float:
        backend = AerBackend(30_000, "fake_fez", store=None, **settings)
        values = QuantumProjector(HeisenbergMap(2), backend=backend).fit_transform(rows)
        return float(np.sqrt(np.mean((values - exact) ** 2)))

    return error(), error(mitigation=Mitigation(randomizations=8))


def run() -> Iterator[Race | Reading]:
    rows = cart_rows()
    with TemporaryDirectory() as store, quiet_client():
        settings = IBMBackend("fake_fez", store=store)
        plan = QuantumProjector(ZZMap(24), backend=settings).fit(rows).plan(rows).as_dict()
        peer_seconds = tutorial_seconds(rows, settings)
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        own_seconds, sizes = apart.submit(submit_to_standin, rows).result()
    yield Race(
        "Prepare all CAR T-cell jobs for fake_fez",
        f"a job for each row (faster of {TIMED_ROWS} rows, times {len(rows)})",
        peer_seconds,
        own_seconds,
        target=10,
    )
    jobs, largest = len(sizes), max(sizes) / 1e6
    yield Reading("Jobs on a paid plan (the tutorial: 246)", str(jobs), "at most 12", jobs <= 12)
    yield Reading("Largest job", f"{largest:.1f} MB", "under 50 MB", largest < 50)
    yield Reading("Estimated QPU time", f"{plan['qpu_minutes']:.0f} minutes")
    raw, mitigated = mitigation_errors()
    yield Reading(
        "RMS error under fake_fez's noise, 4 qubits: raw, then mitigated",
        f"{raw:.3f}, {mitigated:.3f}",
        "lower",
        mitigated < raw,
    )
