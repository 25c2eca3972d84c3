import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pqk.simulate.fermion_pfaffians import leading_pfaffians


def by_expansion(skew, indices):
    if not indices:
        return 1.0
    first, *rest = indices
    return sum(
        (-1) ** place * skew[first, index] * by_expansion(skew, rest[:place] + rest[place + 1 :])
        for place, index in enumerate(rest)
    )


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 1e-8, 1e-170, 0]))
def test_matches_the_expansion_when_half_the_entries_are_tiny(seed, tiny):
    random = np.random.default_rng(seed)
    upper = np.triu(random.uniform(-1, 1, (9, 9)) * random.choice([1, tiny], (9, 9)), 1)
    skew = upper - upper.T
    expected = [
        [by_expansion(skew, [*range(odd), odd + skipped]) for skipped in (0, 1)]
        for odd in (1, 3, 5, 7)
    ]
    np.testing.assert_allclose(leading_pfaffians(skew, 9), expected, rtol=0, atol=1e-14)


def test_recovers_after_a_long_run_of_singular_blocks():
    # Index m pairs only with 119 - m, so every leading block but the whole is singular.
    skew = np.fliplr(np.diag(np.repeat([1.0, -1.0], 60))).copy()
    assert leading_pfaffians(skew, 120)[:, 0].tolist() == [0] * 59 + [1]
