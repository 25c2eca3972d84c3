import json
import pickle
import shutil
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Parameter

from pqk import PQKError, QuantumProjector
from pqk.backends import IBMBackend
from pqk.backends.exports import export_store, import_store
from pqk.backends.mitigation import Mitigation
from pqk.circuits import ZZMap
from pqk.circuits.encoding import encode
from pqk.errors import NotMeasuredYet
from pqk.events import Artifact, Metric, Tag
from tests.backends.ibm import lab
from tests.backends.ibm.lab import ROWS, assert_paid_once, project


def test_the_default_payload_holds_the_published_mitigation(ibm, store):
    ibm.paused = True
    encoding = encode(ZZMap(reps=1), 2)
    settings = IBMBackend(store=str(store), max_qpu_minutes=10, wait=False)
    runner, rows = lab.runner(settings, encoding), ROWS[[0, 1, 0, 2]]
    plan = runner.plan(rows).as_dict()
    assert not ibm.jobs
    with pytest.raises(NotMeasuredYet, match="1 job"):
        runner.project(rows)

    (job,) = ibm.jobs.values()
    *folded, calibration = job.program.items
    assert job.program.shots == 100
    assert [item.shape for item in job.program.items] == [(300, 9)] * 3 + [(300,)]
    assert [item.circuit.count_ops()["cx"] for item in folded] == [
        factor * plan["two_qubit_gates"] for factor in (1, 3, 5)
    ]
    assert "cx" not in calibration.circuit.count_ops()
    options = job.program.passthrough_data["post_processor"]["options"]
    assert options["twirling"]["enable_gates"] and options["twirling"]["strategy"] == "active-accum"
    assert options["resilience"]["zne"]["amplifier"] == "gate_folding"
    assert {row for row, _ in job.circuits} == set(map(tuple, ROWS[:3]))
    assert job.executions == plan["executions"]
    assert job.request["cost"] >= 2 * 60 * plan["qpu_minutes"]
    assert len(job.request["tags"]) <= 5
    batch = ibm.batches[job.request["session_id"]]
    assert (batch["mode"], batch["backend"], batch["accepting_jobs"]) == (
        "batch",
        "ibm_line",
        False,
    )


def test_values_match_exact_ones_under_a_routed_layout(ibm, store, events):
    # Names in an order that Qiskit sorts otherwise, and one feature that no gate uses in the end.
    b, a, unused = Parameter("x10"), Parameter("x2"), Parameter("x1")
    circuit = QuantumCircuit(3, global_phase=unused)
    circuit.ry(2 * a, 0)
    circuit.rx(b.arccos(), 1)
    circuit.ry(0.7, 2)
    for pair in (0, 1), (1, 2), (2, 0):
        circuit.crz(a + 1, *pair)
    circuit.sx(2)
    encoding, rows = encode(circuit, 3), np.array([[0.1, 0.4, -0.7], [0.2, -0.9, 0.3]])
    mitigation = Mitigation(randomizations=2)
    settings = lab.backend(
        store, shots=4000, mitigation=mitigation, device="ibm_tee", layout=(4, 0, 2)
    )
    projections = lab.runner(settings, encoding).project(rows)

    expected = lab.exact(rows, encoding)
    np.testing.assert_allclose(projections.values, expected, atol=0.1)
    assert (projections.errors > 0).any() and (projections.errors < 0.2).all()
    (file,) = store.glob("v1/measured/*/*.parquet")
    table = pd.read_parquet(file)
    assert table[["job_id", "device"]].to_numpy().tolist() == [["job1", "ibm_tee"]] * 2
    assert list(table["layout"][0]) == [4, 0, 2] and table["time"][0].startswith("2027-01-01T11")
    per_factor = np.array([np.stack(row) for row in table["factor_values"]])
    np.testing.assert_allclose(per_factor, np.stack([expected] * 3, axis=-1), atol=0.08)

    np.testing.assert_array_equal(projections.factor_values, per_factor)

    files = {event.path: event.content for event in events if isinstance(event, Artifact)}
    (transpiled,) = qpy.load(BytesIO(files["hardware/transpiled.qpy"]))
    assert transpiled.layout.final_index_layout() != [4, 0, 2]
    assert files["hardware/transpiled.json"]["depth"] == transpiled.depth()
    calibration = next(content for path, content in files.items() if "calibration" in path)
    assert json.loads(calibration)["backend_name"] == "ibm_tee"
    assert {"job1", "batch1", "ibm_tee"} == {e.value for e in events if isinstance(e, Tag)}
    assert Metric("qpu_seconds", ibm.usage, 1) in events


def test_only_new_rows_and_new_bases_are_paid_for(ibm, store):
    first = project(store, ROWS[:2], measurement="Z")
    assert len(ibm.payments()) == 2
    both = project(store, ROWS[[2, 1, 0]] + 1e-13)
    assert sum(ibm.payments().values()) == 9
    np.testing.assert_array_equal(both.values[[2, 1], 4:], first.values)
    np.testing.assert_allclose(both.values, lab.exact(ROWS[[2, 1, 0]]), atol=lab.TOLERANCE)
    ibm.requests.clear()
    subset = project(store, ROWS[[2, 2]], limit=None, measurement="Y")
    np.testing.assert_array_equal(subset.values, both.values[[0, 0], 2:4])
    assert not ibm.requests


@pytest.mark.parametrize(
    "change", [{"shots": 601}, {"device": "ibm_tee"}, {"optimization_level": 1}]
)
def test_other_physics_is_not_served_from_the_store(ibm, store, change):
    project(store, ROWS[:1])
    with pytest.raises(NotMeasuredYet):
        project(store, ROWS[:1], limit=None, **change)


def test_submit_and_leave_then_collect_more_than_a_page_without_a_limit(ibm, store):
    ibm.paused = True
    with lab.rows_per_job(1), pytest.raises(NotMeasuredYet, match="12 job"):
        project(store, ROWS[:12], wait=False)
    times = sorted(json.loads(p.read_text())["sent_at"] for p in store.glob("v1/journal/*.json"))
    assert min(np.subtract(times[5:], times[:-5])) >= 60
    with pytest.raises(NotMeasuredYet, match="12 job"):
        project(store, ROWS[:12], limit=None, wait=False)
    ibm.paused = False
    # Without the journal, the jobs can only be found by paging through IBM's list.
    shutil.rmtree(store)
    assert_paid_once(ibm, project(store, ROWS[:12], limit=None), ROWS[:12])
    assert len(ibm.jobs) == 12


def test_an_export_serves_another_clone_offline(ibm, store, tmp_path, monkeypatch):
    def contents(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    measured = project(store, ROWS[:2])
    export_store(store, tmp_path / "export")
    before = contents(tmp_path / "export")
    import_store(tmp_path / "export", tmp_path / "clone")
    export_store(tmp_path / "clone", tmp_path / "again")
    assert contents(tmp_path / "again") == before
    project(store, ROWS[:3])
    export_store(store, tmp_path / "export")
    assert before.items() < contents(tmp_path / "export").items()

    monkeypatch.delenv("QISKIT_IBM_TOKEN")
    ibm.requests.clear()
    cloned = project(tmp_path / "clone", ROWS[:2], limit=None)
    np.testing.assert_array_equal(cloned.values, measured.values)
    assert cloned.provenance["job_ids"] == ["job1"] and not ibm.requests
    with pytest.raises(PQKError, match="No IBM credentials"):
        project(tmp_path / "clone", ROWS[:3], limit=None)


def test_a_fitted_projector_pickles_and_keeps_to_one_device(ibm, store):
    project(store, ROWS[5:6], device="ibm_line")
    project(store, ROWS[:2], device="ibm_tee")
    projector = QuantumProjector(lab.ChebyshevMap(layers=1), backend=lab.backend(store)).fit(ROWS)
    assert projector.project(ROWS[:2]).provenance["device"] == "ibm_tee"
    copy = pickle.loads(pickle.dumps(projector))
    assert copy.project(ROWS[5:6]).provenance["device"] == "ibm_tee"
