from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit

from pqk import PQKError
from pqk.backends import IBMBackend
from pqk.backends.compiled import Compiled, check_fits, compile_for, fake_device
from pqk.backends.ibm import submitter
from pqk.backends.ibm.packing import Packer
from pqk.backends.mitigation import Mitigation
from pqk.circuits import HeisenbergMap, ZZMap
from pqk.circuits.encoding import encode
from pqk.circuits.observables import list_observables
from pqk.data.cart import Cart
from pqk.errors import NotMeasuredYet
from tests.backends.ibm import lab


@pytest.fixture(scope="module")
def cart_rows(mirror, tmp_path_factory):
    table = Cart(folder=str(tmp_path_factory.mktemp("data"))).load().table
    return np.eye(15)[table.to_numpy(dtype=int)].reshape(246, 60) * np.pi / 2


def offline(store, encoding, **settings):
    return lab.runner(IBMBackend(store=str(store), **{"device": "fake_fez", **settings}), encoding)


@cache
def small_site():
    device = fake_device("fake_manila")
    return compile_for(lab.ENCODING, device.name, device.target, 1), device


def test_the_cart_plan_on_fake_fez(store, cart_rows):
    plan = offline(store, encode(ZZMap(24), 60)).plan(cart_rows)
    facts = plan.as_dict()
    assert (facts["rows"], facts["two_qubit_gates"], facts["batches"]) == (216, 2832, 1)
    assert facts["jobs"] <= 12
    assert facts["executions"] == (216 * 3 * 3 + facts["jobs"]) * 30_000
    # The repetition delay alone takes 243 minutes.
    assert 243 < facts["qpu_minutes"] < 300
    assert "can be simulated exactly" in str(plan) and "collapse" not in str(plan)
    assert "X and Y are zero" in str(plan) and "measurement=Z needs a third" in str(plan)
    assert not store.exists()


def test_the_plan_names_a_collapse_and_a_circuit_beyond_simulation(store, cart_rows):
    collapsing = offline(store, encode(HeisenbergMap(), 60), optimization_level=1).plan(cart_rows)
    assert "projections collapse" in str(collapsing) and "symmetry" not in str(collapsing)
    dense = np.random.default_rng(0).uniform(size=(2, 60))
    beyond = offline(store, encode(ZZMap(24), 60), optimization_level=1).plan(dense)
    assert "No exact engine" in str(beyond)


def test_a_fake_device_never_gives_results(store):
    with pytest.raises(NotMeasuredYet, match="plans only"):
        offline(store, lab.ENCODING, device="fake_manila").project(lab.ROWS)
    with pytest.raises(PQKError, match="plans only") as caught:
        offline(store, lab.ENCODING, device="fake_manila", max_qpu_minutes=99).project(lab.ROWS)
    assert not isinstance(caught.value, NotMeasuredYet) and not store.exists()


@given(
    st.lists(st.sampled_from(["", "Z", "XY", "XYZ"]), min_size=1, max_size=200),
    st.sampled_from([100, 30_000, 100_000]),
    st.sampled_from([("open", 600), ("paid", 8 * 3600)]),
)
def test_jobs_hold_each_missing_cell_once_within_ibms_limits(bases, shots, limits):
    (plan, batch_seconds), observables = limits, list_observables(2)
    missing = np.array([[o.paulis in row for o in observables] for row in bases])
    jobs = Packer(*small_site(), Mitigation(), shots, plan).pack(missing, observables)
    covered = np.zeros(missing.shape, dtype=int)
    for job in jobs:
        covered[np.ix_(job.rows, job.columns)] += 1
        assert job.executions <= 10**7 and job.seconds > job.executions * 250e-6
        assert 2 * job.seconds < job.time_cap <= min(3 * 3600, batch_seconds)
        assert sum(other.seconds for other in jobs if other.batch == job.batch) < batch_seconds
    np.testing.assert_array_equal(covered, missing)


def test_a_job_that_can_never_fit_is_refused_before_anything_is_sent(ibm, store):
    with pytest.raises(PQKError, match=r"Lower backend\.shots"):
        lab.project(store, lab.ROWS, limit=1e6, shots=4_000_000)
    with patch.object(submitter, "MOST_BYTES", 1000), pytest.raises(PQKError, match="50 MB"):
        lab.project(store, lab.ROWS)
    assert not ibm.batches


def test_gates_that_the_device_lacks_are_caught():
    circuit = QuantumCircuit(5)
    circuit.cx(0, 4)
    with pytest.raises(PQKError, match=r"does not offer cx on qubit\(s\) \[0, 4\]"):
        check_fits(Compiled.of(circuit), "fake_manila", small_site()[1].target)
