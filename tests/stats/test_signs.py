import math

import pytest

from robustbench.stats.signs import sign_test


@pytest.mark.parametrize(("worse", "better"), [(0, 0), (6, 0), (1, 9), (5, 5), (700, 600)])
def test_the_p_value_is_twice_the_binomial_tail(worse, better):
    tail = sum(math.comb(worse + better, heads) for heads in range(min(worse, better) + 1))
    assert sign_test(worse, better) == pytest.approx(min(1, 2 * tail / 2 ** (worse + better)))
