import numpy as np
import pytest

from pqk import PQKError, QuantumProjector
from pqk.backends import AerBackend
from pqk.backends.aer import Noise
from pqk.backends.mitigation import Mitigation
from pqk.circuits import ChebyshevMap, HeisenbergMap, ZZMap
from pqk.circuits.encoding import encode
from tests.backends.ibm.lab import exact, runner

ROWS = np.random.default_rng(0).uniform(-1, 1, (3, 3))
FAINT = Noise(one_qubit=1e-9)


def project(encoding, rows=ROWS, **settings):
    return runner(AerBackend(**{"store": None, **settings}), encoding).project(rows)


def rms(difference):
    return np.sqrt(np.mean(difference**2))


@pytest.mark.parametrize("noise", [Noise(), FAINT], ids=["sampled", "estimator"])
@pytest.mark.parametrize("feature_map", [ChebyshevMap(), ZZMap(), HeisenbergMap(2)], ids=repr)
def test_without_noise_values_are_within_their_errors_of_the_statevector(feature_map, noise):
    encoding = encode(feature_map, 3)
    projections = project(encoding, shots=20_000, noise=noise)
    assert 0.5 < rms((projections.values - exact(ROWS, encoding)) / projections.errors) < 1.5


def test_correlators_go_through_the_estimator():
    settings = {"circuit": ZZMap(), "qubits": [1, 2], "correlators": ["XY", "ZZ"]}
    noisy = QuantumProjector(**settings, backend=AerBackend(8000, noise=FAINT, store=None))
    expected = QuantumProjector(**settings).fit_transform(ROWS)
    np.testing.assert_allclose(noisy.fit_transform(ROWS), expected, atol=0.05)


def test_readout_noise_shrinks_values_by_its_known_factor():
    encoding = encode(ChebyshevMap(), 3)
    values = project(encoding, shots=10_000, noise=Noise(readout=0.2)).values
    np.testing.assert_allclose(values, 0.6 * exact(ROWS, encoding), atol=0.04)


@pytest.mark.parametrize("noise", [Noise(), Noise(two_qubit=0.01)], ids=["sampled", "estimator"])
def test_a_rows_draw_depends_on_the_row_and_the_seed_alone(noise, tmp_path):
    encoding, settings = encode(ZZMap(), 3), {"shots": 200, "noise": noise}
    values = project(encoding, **settings).values
    settings |= {"store": str(tmp_path), "slow_seconds": 0}
    np.testing.assert_array_equal(
        project(encoding, ROWS[[2, 2]], **settings).values, values[[2, 2]]
    )
    mixed = project(encoding, **settings)
    np.testing.assert_array_equal(mixed.values, values)
    assert mixed.provenance["stored_rows"] == 1 and np.isfinite(mixed.errors).all()
    assert (project(encoding, seed=1, **settings).values != values).any()


def test_mitigation_lowers_the_error_on_a_fake_device():
    encoding, rows = encode(HeisenbergMap(2), 2), ROWS[:2, :2]
    settings = {"device": "fake_manila", "shots": 8000}
    raw = project(encoding, rows, **settings).values
    mitigated = project(encoding, rows, mitigation=Mitigation(randomizations=8), **settings)
    expected = exact(rows, encoding)
    assert rms(mitigated.values - expected) < 0.6 * rms(raw - expected)
    at_1, at_3, at_5 = (rms(mitigated.factor_values[..., n] - expected) for n in range(3))
    assert rms(mitigated.values - expected) < at_1 < at_3 < at_5


def test_a_large_device_is_simulated_on_the_qubits_in_use():
    encoding = encode(ZZMap(entanglement="full"), 3)
    error = rms(project(encoding, device="fake_fez", shots=20_000).values - exact(ROWS, encoding))
    assert 0.008 < error < 0.06


def test_shot_noise_at_sixty_qubits(mirror, reference):
    motifs = np.loadtxt(mirror / "cart/train_data.csv", delimiter=",", skiprows=1)[:10, 1:5]
    rows = np.eye(15)[motifs.astype(int)].reshape(10, 60) * np.pi / 2
    theory = np.loadtxt(reference / "cart_zz24_z.csv", delimiter=",")[:10]
    expected = np.hstack([np.zeros((10, 120)), theory])
    values = project(encode(ZZMap(24), 60), rows, shots=10_000).values
    assert rms(values - expected) == pytest.approx(np.sqrt(np.mean(1 - expected**2) / 1e4), rel=0.1)


@pytest.mark.parametrize(
    ("width", "settings", "message"),
    [
        (60, {"device": "fake_fez"}, "shot noise alone works"),
        (6, {"device": "fake_manila"}, "needs 6 qubits"),
        (3, {"device": "fake_fes"}, "Did you mean 'fake_fez'"),
        (3, {"device": "fake_fez", "noise": FAINT}, "own noise"),
        (3, {"noise": FAINT, "shots": 10**8}, "Lower backend.shots"),
        (3, {"shots": 0}, "shots"),
    ],
)
def test_what_cannot_be_simulated_is_refused(width, settings, message):
    with pytest.raises(PQKError, match=message):
        project(encode(ZZMap(), width), np.ones((1, width)), **settings)


@pytest.mark.parametrize("factors", [(1,), (1, 1), (0.5, 2), (1, float("nan"))])
def test_noise_factors_that_cannot_be_extrapolated_are_refused(factors):
    with pytest.raises(PQKError, match="noise_factors"):
        Mitigation(noise_factors=factors)
