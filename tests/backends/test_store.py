from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pqk import PQKError
from pqk.backends import ExactBackend, StoredBackend
from pqk.backends.exports import export_store, import_store
from pqk.backends.store import Estimates, Record, Request, Shelf
from pqk.circuits import ZZMap
from pqk.circuits.encoding import encode
from pqk.circuits.observables import list_observables
from pqk.events import Note, listening

ROWS = np.random.default_rng(0).normal(size=(8, 3))
NAMES = ["X0", "Y0", "Z0"]


def stored_runner(folder, asked, reps=2, slow_seconds=0, measurement="XYZ"):
    """The real runner, with a note of how many rows reach the simulator."""
    backend = StoredBackend(store=str(folder), slow_seconds=slow_seconds)
    runner = backend.prepare(encode(ZZMap(reps), 3), list_observables(3, measurement))

    def project(rows):
        asked.append(len(rows))
        return runner.runner.project(rows)

    return replace(runner, runner=SimpleNamespace(project=project))


def direct(rows, reps=2):
    return ExactBackend().prepare(encode(ZZMap(reps), 3), list_observables(3)).project(rows).values


def test_a_record_comes_back_whole(tmp_path):
    random = np.random.default_rng(0)
    estimates = Estimates(*random.normal(size=(2, 2, 3)), *random.normal(size=(2, 2, 3, 4)))
    record = Record(["a", "b"], NAMES, estimates, "2027", "../job", "fez", (4, 1), {"n": 1})
    shelf = Shelf.of(tmp_path, "measured", "series")
    shelf.add(record)
    shelf.add(record)
    (back,), damaged = shelf.read()
    assert not damaged
    np.testing.assert_equal(vars(back.estimates), vars(estimates))
    assert vars(back) | {"estimates": None} == vars(record) | {"estimates": None}


@given(
    st.lists(st.integers(0, 7), min_size=1),
    st.lists(st.tuples(st.sets(st.integers(0, 7), min_size=1), st.sets(st.sampled_from(NAMES)))),
)
def test_each_cell_comes_from_the_first_record_that_holds_it(asked, parts):
    keys = Request(ROWS, NAMES, 6).keys
    records = [
        Record([keys[r] for r in rows], list(names), Estimates(np.full((len(rows), len(names)), n)))
        for n, (rows, names) in enumerate(parts)
    ]
    request = Request(ROWS[asked], NAMES, 6)
    expected = [
        [next((n for n, p in enumerate(parts) if r in p[0] and c in p[1]), np.nan) for c in NAMES]
        for r in asked
    ]
    np.testing.assert_array_equal(request.fill(records).estimates.values[request.inverse], expected)


def test_a_slow_row_is_simulated_once(tmp_path):
    asked = []
    for order in [0, 1, 1, 2], [2, 5, 0, 5], [5, 1]:
        projections = stored_runner(tmp_path, asked).project(ROWS[order])
        np.testing.assert_allclose(projections.values, direct(ROWS[order]), atol=1e-12)
    assert projections.errors is None and "plan" in projections.provenance
    only_z = stored_runner(tmp_path, asked, measurement="Z").project(ROWS[:2])
    np.testing.assert_allclose(only_z.values, direct(ROWS[:2])[:, 6:], atol=1e-12)
    assert asked == [4, 1]
    deeper = stored_runner(tmp_path, asked, reps=3).project(ROWS[:2])
    np.testing.assert_allclose(deeper.values, direct(ROWS[:2], reps=3), atol=1e-12)


def test_quick_results_leave_no_files(tmp_path):
    stored_runner(tmp_path / "store", [], slow_seconds=3600).project(ROWS)
    assert not list(tmp_path.iterdir())


def test_a_damaged_or_unwritable_store_does_not_stop_a_simulation(tmp_path):
    asked, events = [], []
    stored_runner(tmp_path, asked).project(ROWS[:3])
    (file,) = tmp_path.rglob("*.parquet")
    stored_runner(tmp_path, asked).project(ROWS)
    file.write_bytes(b"")
    (tmp_path / "file").touch()
    with listening(events.append):
        for folder in tmp_path, tmp_path / "file":
            values = stored_runner(folder, asked).project(ROWS).values
            np.testing.assert_allclose(values, direct(ROWS), atol=1e-12)
    assert asked == [3, 5, 3, 8]
    damaged, unwritable = (event.text for event in events if isinstance(event, Note))
    assert file.name in damaged and "not kept" in unwritable


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "v2").mkdir()
    with pytest.raises(PQKError, match="later release"):
        import_store(tmp_path, tmp_path / "store")


def test_damage_is_not_copied_over_a_good_file(tmp_path):
    shelf = Shelf.of(tmp_path / "store", "measured", "series")
    shelf.add(Record(["a"], NAMES, Estimates(np.ones((1, 3)))))
    export_store(tmp_path / "store", tmp_path / "export")
    next((tmp_path / "export").rglob("*.parquet")).write_bytes(b"cut")
    import_store(tmp_path / "export", tmp_path / "store")
    import_store(tmp_path / "absent", tmp_path / "store")
    records, damaged = shelf.read()
    assert len(records) == 1 and not damaged
