import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import inv, sqrtm
from sklearn.metrics.pairwise import rbf_kernel

from pqk.analysis.geometry import KernelPair, coded_targets, model_complexity, target_alignment
from pqk.analysis.screen import GAMMA_FACTORS, RIDGES, screen
from pqk.analysis.spectrum import Spectrum

seeds, ridges = st.integers(0, 1000), st.sampled_from([1e-3, 0.1, 10.0])


def two_views(seed, rows=20):
    features = np.random.default_rng(seed).normal(size=(rows, 4))
    return features, np.sin(2 * features) + features[:, ::-1]


def textbook_g(classical, quantum, ridge, norm=2):
    resolvent = inv(classical + ridge * np.eye(len(classical)))
    root = sqrtm(quantum).real
    gap = root @ resolvent @ classical @ resolvent @ root
    training = ridge * np.sqrt(np.linalg.norm(root @ resolvent @ resolvent @ root, 2))
    return np.sqrt(np.linalg.norm(gap, norm)), training


@given(seeds, ridges)
def test_g_follows_its_formula(seed, ridge):
    classical, quantum = map(rbf_kernel, two_views(seed))
    pair = KernelPair(Spectrum.of(3 * classical), Spectrum.of(quantum))
    assert (pair.g(ridge), pair.training_g(ridge)) == pytest.approx(
        textbook_g(classical, quantum, ridge)
    )
    assert pair.tutorial_g(ridge) == pytest.approx(textbook_g(classical, quantum, ridge, np.inf)[0])


@given(seeds, ridges, st.sampled_from(["classification", "regression"]))
def test_s_follows_its_formula(seed, ridge, task):
    features, _ = two_views(seed)
    kernel = rbf_kernel(features)
    resolvent = inv(kernel + ridge * np.eye(20))
    if task == "regression":
        target = 50 + 9 * features[:, 0]
        columns = [(target - target.mean()) / target.std()]
    else:
        target = np.resize(["a", "b", "c"], 20)
        columns = [np.where(target == label, 1, -1) for label in "abc"]
    expected = [
        ridge * np.sqrt(y @ resolvent @ resolvent @ y / 20)
        + np.sqrt(y @ resolvent @ kernel @ resolvent @ y / 20)
        for y in columns
    ]
    found = model_complexity(Spectrum.of(kernel), coded_targets(target, target, task), ridge)
    assert found == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("kernel", [np.ones((6, 6)), np.zeros((6, 6)), np.eye(6)[::-1]])
def test_singular_and_indefinite_kernels_stay_real_and_finite(kernel):
    spectrum = Spectrum.of(kernel)
    targets = np.resize([1.0, -1.0], (6, 1))
    values = [
        KernelPair(spectrum, spectrum).g(1e-5),
        model_complexity(spectrum, targets, 1e-5),
        target_alignment(kernel, targets),
        spectrum.effective_rank,
    ]
    assert np.isfinite(values).all() and np.isrealobj(spectrum.root)


def test_alignment_and_effective_rank_at_their_extremes():
    labels = np.array([[1.0], [1], [1], [-1]])
    assert target_alignment(labels @ labels.T + 5, labels) == pytest.approx(1)
    assert target_alignment(np.full((4, 4), 0.1), labels) == 0
    assert Spectrum.of(np.eye(7)).effective_rank == pytest.approx(7)
    assert Spectrum.of(np.ones((7, 7))).effective_rank == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_the_screen_equals_a_search_of_every_pair_on_distinct_rows(seed):
    features, projections = two_views(seed)
    quantum = rbf_kernel(projections, gamma=1 / (4 * projections.var()))
    suite = [rbf_kernel(features, gamma=f / (4 * features.var())) for f in GAMMA_FACTORS]
    suite.append(features @ features.T * 20 / np.sum(features**2))
    pairs = [textbook_g(kernel, quantum, ridge) for kernel in suite for ridge in RIDGES]
    found = screen(np.tile(features, (2, 1)), np.tile(projections, (2, 1)))
    assert found.g == pytest.approx(min(g for g, training in pairs if training < 0.045))
    assert "all 20 distinct rows" in str(found)


def test_the_screen_says_when_no_pair_qualifies_and_what_it_sampled():
    rng = np.random.default_rng(0)
    found = screen(rng.normal(size=(5000, 1)), rng.normal(size=(5000, 9)))
    assert found.g is None
    assert "a random 300 of the 5,000" in str(found) and "no classical kernel" in str(found)
