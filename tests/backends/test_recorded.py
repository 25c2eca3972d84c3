import numpy as np
import pandas as pd
import pytest

from pqk import PQKError, QuantumProjector
from pqk.backends import RecordedBackend
from pqk.backends.protocol import RowOrigin
from pqk.circuits import ZZMap
from pqk.data.cart import Cart

ROWS = np.arange(10.0).reshape(5, 2)
VALUES = np.random.default_rng(0).uniform(-1, 1, (5, 6))
NAMES = ["X0", "X1", "Y0", "Y1", "Z0", "Z1"]


@pytest.fixture(scope="module")
def folder(mirror, tmp_path_factory):
    return str(tmp_path_factory.mktemp("data"))


def project_cart(folder, data=None, angle=np.pi / 2, digest=None, **settings):
    dataset = Cart(folder=folder, **(data or {})).load()
    rows = np.eye(15)[dataset.table.to_numpy(dtype=int)].reshape(len(dataset), -1) * angle
    settings = {"circuit": ZZMap(24), "backend": RecordedBackend(data_folder=folder), **settings}
    origin = RowOrigin(digest or dataset.digest, dataset.table.index.to_numpy())
    return QuantumProjector(**settings).fit(rows).project(rows, origin).values, origin.ids


def project(ids, settings, measurement="XYZ", digest="table"):
    projector = QuantumProjector(
        ZZMap(), measurement=measurement, backend=RecordedBackend(**settings)
    )
    return projector.fit(ROWS).project(ROWS[ids], RowOrigin(digest, np.array(ids))).values


def test_ibms_recording_agrees_with_theory_once_reversed(folder, reference):
    values, _ = project_cart(folder)
    theory = np.loadtxt(reference / "cart_zz24_z.csv", delimiter=",")
    assert np.corrcoef(values[:, 120:].ravel(), theory.ravel())[0, 1] == pytest.approx(
        0.86, abs=1e-3
    )
    assert np.count_nonzero(np.abs(values) > 1) == 94


def test_filtered_rows_and_measurement_subsets_stay_aligned(folder):
    whole, _ = project_cart(folder)
    part, ids = project_cart(folder, {"only_full": True}, measurement="Z", qubits=[3, 59])
    assert 0 < len(ids) < 246
    np.testing.assert_array_equal(part, whole[ids][:, [123, 179]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"circuit": ZZMap(16)}, "the circuit"),
        ({"circuit": ZZMap(24, "linear")}, "the circuit"),
        ({"data": {"motifs": ("motif", "motif.1")}}, "the circuit"),
        ({"data": {"motifs": ("motif.1", "motif.2", "motif.3", "motif.4")}}, "the rows"),
        ({"angle": np.pi / 4}, "the rows"),
        ({"bandwidth": 0.5}, "the rows"),
        ({"digest": "other"}, "another table"),
        ({"correlators": ["ZZ"]}, "Z0Z1 was not recorded"),
    ],
)
def test_ibms_recording_refuses_what_it_was_not_measured_under(folder, change, message):
    with pytest.raises(PQKError, match=message):
        project_cart(folder, **change)


def test_files_of_every_kind_in_either_order(tmp_path):
    backwards = VALUES[:, [1, 0, 3, 2, 5, 4]]
    named = pd.DataFrame(VALUES, columns=NAMES).iloc[:, ::-1].assign(label="a")
    np.savetxt(tmp_path / "train.txt", backwards[:3], newline="\r\n")
    np.savetxt(tmp_path / "test.csv", backwards[3:], delimiter=",")
    np.save(tmp_path / "all.npy", VALUES)
    named.to_csv(tmp_path / "named.csv")
    named.to_parquet(tmp_path / "named.parquet")
    for names, order in [
        (["train.txt", "test.csv"], "descending"),
        (["all.npy"], "ascending"),
        (["named.csv"], "descending"),
        (["named.parquet"], "ascending"),
    ]:
        settings = {"files": tuple(str(tmp_path / name) for name in names), "qubit_order": order}
        np.testing.assert_array_equal(project([4, 0, 2], settings), VALUES[[4, 0, 2]])


def test_projections_that_pqk_wrote_are_found_by_their_row_column(tmp_path):
    ids, settings = [3, 1, 4, 0, 1], {"files": (str(tmp_path / "projections.parquet"),)}
    table = pd.DataFrame(VALUES, columns=NAMES).assign(row=ids)
    table.assign(part=["train"] * 3 + ["test", "extra"]).to_parquet(settings["files"][0])
    np.testing.assert_array_equal(project([0, 1, 3], settings), VALUES[[3, 1, 0]])
    with pytest.raises(PQKError, match="row 2 is not among them"):
        project([2], settings)
    table.to_parquet(settings["files"][0])
    with pytest.raises(PQKError, match="number once"):
        project([0], settings)


def test_a_file_may_hold_some_blocks_only(tmp_path):
    np.save(tmp_path / "zx.npy", VALUES[:, [4, 5, 0, 1]])
    settings = {"files": (str(tmp_path / "zx.npy"),), "paulis": "ZX", "table_digest": "table"}
    np.testing.assert_array_equal(project([1], settings, "XZ"), VALUES[[1]][:, [0, 1, 4, 5]])
    with pytest.raises(PQKError, match="Y0 was not recorded"):
        project([1], settings)
    with pytest.raises(PQKError, match="another table"):
        project([1], settings, "Z", digest="other")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "Cannot read"),
        ("", "shape"),
        ("1 2 3 4 5 6\n1 2 3", "Cannot read"),
        ("1 2 3\n", "has 6 columns"),
        ("1 2 3 4 5 6\n1 2 nan 4 5 6\n", "Y0 in row 2"),
        ("1 2 3 4 5 6\n", "has 1 rows"),
    ],
)
def test_bad_files_are_named(tmp_path, text, message):
    if text is not None:
        (tmp_path / "p.txt").write_text(text)
    with pytest.raises(PQKError, match=message):
        project([0, 1], {"files": (str(tmp_path / "p.txt"),)})


def test_rows_without_ids_are_refused(tmp_path):
    np.save(tmp_path / "all.npy", VALUES)
    backend = RecordedBackend((str(tmp_path / "all.npy"),))
    with pytest.raises(PQKError, match="RowOrigin"):
        QuantumProjector(ZZMap(), backend=backend).fit_transform(ROWS)
