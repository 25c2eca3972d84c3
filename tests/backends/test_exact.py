"""The planner's choices, limits and bookkeeping, seen through `QuantumProjector`."""

import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2

from pqk import PQKError, QuantumProjector
from pqk.backends.exact import ExactBackend
from pqk.circuits import ChebyshevMap, HeisenbergMap, PauliMap, ZZMap
from pqk.errors import TooCostlyError
from pqk.events import Advanced, Note, listening
from pqk.parallel import using_cluster
from tests.simulate.oracles import by_untruncated_mps, expected, random_circuit

seeds = st.integers(0, 2**32 - 1)


def dense(n_rows, n_columns):
    return np.random.default_rng(0).uniform(-1, 1, (n_rows, n_columns))


def sparse(rng, n_rows, n_columns, share=0.3):
    return rng.uniform(-1, 1, (n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < share)


def engines(projector, rows):
    return {use.engine for use in projector.plan(rows).engines}


@given(seeds, st.integers(1, 10), st.integers(0, 40))
def test_random_circuits_and_rows_agree_with_qiskit(seed, n, n_gates):
    rng = np.random.default_rng(seed)
    circuit, _ = random_circuit(rng, n, n_gates)
    rows = rng.choice([0, 0, np.pi, 2 * np.pi, 0.4, -1.3, 1e-9], (5, 3))
    projector = QuantumProjector(circuit, correlators=["ZZ", "YX"]).fit(rows)
    np.testing.assert_allclose(projector.transform(rows), expected(projector, rows), atol=1e-10)


@given(seeds)
def test_rows_split_into_parts_of_their_own(seed):
    rng = np.random.default_rng(seed)
    rows = sparse(rng, 6, 39)
    whole = QuantumProjector(HeisenbergMap(steps=2), correlators=["XZ"]).fit(rows)
    assert max(use.qubits for use in whole.plan(rows).engines) < 20
    # Couplings of 1e-12 are kept, so these rows take the unsplit circuit.
    nudged = rows + 1e-12
    assert whole.plan(nudged).engines[0].qubits == 40
    np.testing.assert_allclose(whole.transform(rows), whole.transform(nudged), atol=1e-10)


def test_a_sparse_graph_on_all_pairs_is_split_by_its_edges():
    pairs = [(a, b) for a in range(40) for b in range(a)]
    circuit = QuantumCircuit(40)
    circuit.h(range(40))
    for angle, pair in zip(ParameterVector("x", len(pairs)), pairs, strict=True):
        circuit.rzz(angle, *pair)
    rows = sparse(np.random.default_rng(0), 5, len(pairs), 0.08)
    right = [[np.cos(row[[q in pair for pair in pairs]]).prod() for q in range(40)] for row in rows]
    values = QuantumProjector(circuit, measurement="X").fit_transform(rows)
    np.testing.assert_allclose(values, right, atol=1e-12)


@pytest.mark.parametrize("offset", [0, 1e-15, 1e-11, 1e-8, 1e-5])
def test_angles_just_off_a_multiple_of_half_pi_are_not_rounded(offset):
    rows = np.random.default_rng(1).integers(-1, 4, (6, 11)) * np.pi / 2
    rows[::2] += offset
    projector = QuantumProjector(ZZMap(reps=5)).fit(rows)
    np.testing.assert_allclose(projector.transform(rows), expected(projector, rows), atol=1e-10)


@pytest.mark.parametrize(
    ("circuit", "n_features"),
    [
        (ZZMap(reps=3, entanglement="linear"), 60),
        (PauliMap(["Y", "XX"], entanglement="circular"), 40),
        (ChebyshevMap(qubits=40, layers=3), 40),
        (HeisenbergMap(steps=3), 39),
        (efficient_su2(45, reps=2), 270),
    ],
)
def test_wide_circuits_are_exact_and_agree_with_untruncated_mps(circuit, n_features):
    rows = dense(1, n_features)
    projector = QuantumProjector(circuit, correlators=["ZZ"]).fit(rows)
    result = projector.project(rows)
    assert result.provenance["exact"]
    # Aer drops Schmidt values below 1e-8 whatever its settings.
    right = expected(projector, rows, by_untruncated_mps)
    np.testing.assert_allclose(result.values, right, atol=1e-7)


def test_each_row_of_a_mixed_batch_gets_the_value_that_it_gets_alone():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.integers(2, size=(30, 15)) * np.pi / 2, dense(30, 15)])
    rows[::7, 6] = np.pi
    rows = rng.permutation(np.vstack([rows, rows[:9]]))
    projector = QuantumProjector(ZZMap(reps=8)).fit(rows)
    assert {"free fermions", "statevector"} <= engines(projector, rows)
    alone = np.vstack([projector.transform(row[None]) for row in rows])
    np.testing.assert_allclose(projector.transform(rows), alone, atol=1e-12)


def test_rows_that_all_differ_in_structure_are_simulated_unsplit_when_that_is_cheaper():
    rows = sparse(np.random.default_rng(0), 500, 9, 0.6)
    (use,) = QuantumProjector(HeisenbergMap()).fit(rows).plan(rows).engines
    assert (use.qubits, use.parts) == (10, len(np.unique(rows, axis=0)))


def test_a_row_with_identity_bonds_stays_whole_when_free_fermions_take_it():
    row = np.random.default_rng(0).integers(-4, 5, (1, 60)) * np.pi / 2
    assert (row == np.pi).any()
    (use,) = QuantumProjector(ZZMap(reps=24)).fit(row).plan(row).engines
    assert (use.engine, use.qubits) == ("free fermions", 60)


def test_identical_rows_and_parts_are_computed_once():
    rows = np.tile(np.eye(60)[:50], (20, 1))
    plan = QuantumProjector(HeisenbergMap()).fit(rows).plan(rows)
    assert (plan.rows, plan.distinct_rows) == (1000, 50)
    assert "1,000 row(s), 50 distinct; exact" in str(plan)
    assert json.loads(json.dumps(plan.as_dict()))["engines"][0]["qubits"] == 2


def test_a_circuit_beyond_every_engine_is_refused_with_its_cost_and_ways_out():
    rows = dense(50, 60)
    projector = QuantumProjector(ZZMap(reps=24)).fit(rows)
    for ask in (projector.plan, projector.transform):
        with pytest.raises(TooCostlyError, match=r"spans 49.*8 PB.*mps_max_bond.*fewer rep"):
            ask(rows)


@pytest.mark.parametrize("limit", [{"memory_mb": 3}, {"max_row_seconds": 1e-4}])
def test_limits_are_kept(limit):
    backend = ExactBackend(mps_tolerance=0, **limit)
    with pytest.raises(TooCostlyError, match="turned off"):
        QuantumProjector(ZZMap(entanglement="full"), backend=backend).fit_transform(dense(1, 18))


def weakly_entangling(**settings):
    backend = ExactBackend(max_row_seconds=1e-9, **settings)
    return QuantumProjector(HeisenbergMap(steps=8), bandwidth=0.3, backend=backend).fit(
        dense(2, 11)
    )


def test_a_matrix_product_state_is_marked_approximate_and_keeps_its_bound():
    projector, rows, events = weakly_entangling(), dense(2, 11), []
    with listening(events.append):
        result = projector.project(rows)
    assert (result.provenance["exact"], result.provenance["error_bound"]) == (False, 1e-4)
    assert any(isinstance(event, Note) and "approximate" in event.text for event in events)
    np.testing.assert_allclose(result.values, expected(projector, 0.3 * rows), atol=1e-7)


@pytest.mark.parametrize("setting", [{"mps_tolerance": 1e-9}, {"mps_max_bond": 2}])
def test_a_matrix_product_state_that_cannot_show_its_error_is_refused(setting):
    with pytest.raises(TooCostlyError, match=next(iter(setting))):
        weakly_entangling(**setting).transform(dense(2, 11))


@pytest.mark.parametrize(
    "setting",
    [{"memory_mb": 0}, {"max_row_seconds": np.nan}, {"mps_tolerance": -1}, {"mps_max_bond": 0}],
)
def test_settings_are_checked(setting):
    with pytest.raises(PQKError, match=next(iter(setting))):
        ExactBackend(**setting)


def test_rows_stream_under_the_memory_limit_with_progress():
    rows, events = dense(20_000, 30), []
    projector = QuantumProjector(ZZMap(), backend=ExactBackend(memory_mb=8)).fit(rows)
    right = QuantumProjector(ZZMap()).fit_transform(rows)
    tracemalloc.start()
    with listening(events.append):
        values = projector.transform(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - values.nbytes < 8 * 2**20
    np.testing.assert_allclose(values, right, atol=1e-12)
    amounts = [event.amount for event in events if isinstance(event, Advanced)]
    assert len(amounts) > 10
    assert sum(amounts) == pytest.approx(len(rows))


def test_a_bad_last_row_is_refused_before_any_is_simulated():
    rows, events = dense(20_000, 4), []
    rows[1], rows[-1, 2] = rows[0], 1.5
    projector = QuantumProjector(ChebyshevMap(), backend=ExactBackend(memory_mb=1)).fit(rows)
    with listening(events.append), pytest.raises(PQKError, match="Row 19999, column 2"):
        projector.transform(rows)
    assert not events


@pytest.mark.parametrize(("n_rows", "n"), [(3000, 8), (3, 17)])
def test_an_interrupt_stops_the_work_and_leaves_the_projector_usable(n_rows, n):
    rows, heard = dense(n_rows, n), []
    projector = QuantumProjector(ZZMap(entanglement="full")).fit(rows)
    before = projector.transform(rows)

    def interrupt(event):
        if isinstance(event, Advanced):
            heard.append(event)
            raise KeyboardInterrupt

    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        projector.transform(rows)
    assert len(heard) == 1
    np.testing.assert_array_equal(projector.transform(rows), before)


@pytest.mark.parametrize("n", [5, 16])
def test_threads_may_share_a_projector(n):
    rows = dense(12, n)
    projector = QuantumProjector(ZZMap(entanglement="full")).fit(rows)
    with ThreadPoolExecutor(4) as pool:
        values = np.vstack(list(pool.map(projector.transform, rows[:, None])))
    np.testing.assert_allclose(values, projector.transform(rows), atol=1e-12)


def test_jobs_survive_the_trip_to_a_cluster():
    rows, sent = sparse(np.random.default_rng(0), 40, 30), []
    projector = QuantumProjector(HeisenbergMap()).fit(rows)

    def cluster(function, items):
        for item in items:
            sent.append(pickle.dumps((function, item)))
            remote_function, remote_item = pickle.loads(sent[-1])
            yield remote_function(remote_item)

    with using_cluster(cluster):
        values = projector.transform(rows)
    assert sent
    np.testing.assert_array_equal(values, projector.transform(rows))
