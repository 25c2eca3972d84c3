import numpy as np
import pytest
from qiskit import qasm3, qpy

from pqk import PQKError, QuantumProjector
from pqk.circuits import ChebyshevMap, HeisenbergMap, PauliMap, ZZMap, load_circuit
from pqk.circuits.files import to_qpy

# Twelve columns, so that x10 and x11 would sort before x2 by name alone.
ROWS = np.random.default_rng(0).uniform(-1, 1, (3, 12))


@pytest.mark.parametrize("feature_map", [ZZMap(), ChebyshevMap(), HeisenbergMap(steps=2)])
def test_qpy_round_trip(feature_map, tmp_path):
    original = QuantumProjector(feature_map).fit(ROWS)
    (tmp_path / "map.qpy").write_bytes(to_qpy(original.encoding_.circuit))
    loaded = QuantumProjector(load_circuit(tmp_path / "map.qpy"), features="x")
    np.testing.assert_allclose(loaded.fit_transform(ROWS), original.transform(ROWS), atol=1e-12)


@pytest.mark.parametrize("feature_map", [ZZMap(), PauliMap(["Y", "XZ"]), HeisenbergMap(steps=2)])
def test_openqasm_round_trip_keeps_the_columns_in_order(feature_map, tmp_path):
    (tmp_path / "map.qasm").write_text(qasm3.dumps(feature_map.build(12)))
    values = QuantumProjector(load_circuit(tmp_path / "map.qasm")).fit_transform(ROWS)
    right = QuantumProjector(feature_map).fit_transform(ROWS)
    np.testing.assert_allclose(values, right, atol=1e-10)


def test_handwritten_openqasm_with_a_weight(tmp_path):
    (tmp_path / "map.qasm").write_text(
        'OPENQASM 3.0; include "stdgates.inc"; input float a; input float w;'
        "qubit[2] q; ry(w * a) q[0]; ctrl @ x q[0], q[1];"
    )
    projector = QuantumProjector(load_circuit(tmp_path / "map.qasm"), weights={"w": 2.0})
    np.testing.assert_allclose(projector.fit_transform([[0.3]])[0, -2:], np.cos(0.6))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("absent.qpy", None),
        ("empty.qpy", b""),
        ("cut.qpy", to_qpy(ZZMap().build(3))[:200]),
        ("prose.qasm", b"not a circuit"),
        ("empty.qasm", b""),
        ("binary.qasm", b"\xff\xfe\x00"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_refused_by_name(name, content, tmp_path, capfd):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(PQKError, match=name):
        load_circuit(tmp_path / name)
    assert capfd.readouterr() == ("", "")


def test_a_file_of_several_circuits_is_refused(tmp_path):
    with (tmp_path / "two.qpy").open("wb") as file:
        qpy.dump([ZZMap().build(2)] * 2, file)
    with pytest.raises(PQKError, match="2 circuits"):
        load_circuit(tmp_path / "two.qpy")
