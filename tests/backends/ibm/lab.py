"""A small measurement against the stand-in, in this process or in one that gets killed."""

import multiprocessing
import os
import signal
import time
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
from qiskit.quantum_info import Pauli, Statevector
from requests.adapters import HTTPAdapter

from pqk.backends import IBMBackend
from pqk.backends.ibm import advice, clock, packing
from pqk.backends.mitigation import Mitigation
from pqk.circuits import ChebyshevMap
from pqk.circuits.encoding import encode
from pqk.circuits.observables import list_observables

ROWS = np.random.default_rng(1).uniform(-1, 1, (24, 2))
ENCODING = encode(ChebyshevMap(layers=1), 2)
SHOTS = 600
PLAIN = Mitigation(readout=False, noise_factors=(), twirling=False)
# Five standard errors.
TOLERANCE = 5 / SHOTS**0.5


def backend(store, limit=1.0, **settings):
    settings = {"shots": SHOTS, "mitigation": PLAIN, **settings}
    return IBMBackend(store=str(store), max_qpu_minutes=limit, **settings)


def runner(settings, encoding=ENCODING, measurement="XYZ"):
    return settings.prepare(encoding, list_observables(encoding.circuit.num_qubits, measurement))


def project(store, rows, limit=1.0, measurement="XYZ", **settings):
    return runner(backend(store, limit, **settings), measurement=measurement).project(rows)


def exact(rows, encoding=ENCODING, measurement="XYZ"):
    circuit = encoding.weighted_circuit()
    states = [
        Statevector(circuit.assign_parameters(dict(zip(encoding.features, row, strict=True))))
        for row in rows
    ]
    cells = [(Pauli(p), [q]) for p in measurement for q in range(circuit.num_qubits)]
    return np.array([[state.expectation_value(*cell).real for cell in cells] for state in states])


def assert_paid_once(ibm, projections, rows):
    assert list(ibm.payments().values()) == [1] * 3 * len(rows)
    np.testing.assert_allclose(projections.values, exact(rows), atol=TOLERANCE)


def rows_per_job(rows):
    return patch.object(packing, "MOST_EXECUTIONS", 3 * SHOTS * rows)


class Clock:
    """Sleeping skips ahead, and gives `on_sleep` the chance to change the world."""

    def __init__(self):
        self.skipped = 0.0
        self.on_sleep = lambda: None

    def now(self):
        return time.time() + self.skipped

    def sleep(self, seconds):
        self.skipped += seconds
        assert self.skipped < 20_000, "the run would wait for ever"
        self.on_sleep()

    def installed(self):
        return patch.multiple(clock, now=self.now, sleep=self.sleep)


def start(*arguments, **options):
    """Run `measure` in a process forked from one that has imported the libraries."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["pytest", "pqk.backends.ibm.campaign", "pqk.backends.ibm.runner", "unittest.mock"]
    )
    process = context.Process(target=measure, args=arguments, kwargs=options)
    process.start()
    return process


def measure(environment, store, rows, die_at=None, by=signal.SIGKILL, **settings):
    """Measure two rows a job, and die at the given step that changes the disk or the service."""
    os.environ.update(environment)
    steps = count()

    def step():
        if next(steps) == die_at:
            os.kill(os.getpid(), by)

    def replace(path, target, original=Path.replace):
        step()
        return original(path, target)

    def send(adapter, request, original=HTTPAdapter.send, **options):
        changes = request.method != "GET" and "/experimental/" in request.url
        if changes:
            step()
        response = original(adapter, request, **options)
        if changes:
            step()
        return response

    with (
        Clock().installed(),
        rows_per_job(2),
        # Each new process would load the simulator's compiled code for the plan's advice.
        patch.object(advice, "MOST_ROWS", 0),
        patch.object(Path, "replace", replace),
        patch.object(HTTPAdapter, "send", send),
    ):
        project(store, rows, **settings)
        step()
