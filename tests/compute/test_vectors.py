import numba
import numpy as np

from q2_deepenphy.compute.simd import LANES, REGISTER, above_zero, exp_below_zero, load, load_lanes, row, store, totals


def test_the_exponential_is_as_close_as_it_says():
    @numba.njit
    def apply(x):
        for j in range(0, x.shape[1], LANES):
            value = load(row(x, 0), j)
            store(row(x, 1), j, exp_below_zero(value))
            store(row(x, 2), j, above_zero(value))

    x = np.zeros((3, 4096), np.float32)
    x[0] = [-np.inf, -1e30, -0.0, 0, 1e30, np.inf, *np.linspace(-35, 5, 4090)]
    apply(x)
    np.testing.assert_allclose(x[1], np.exp(x[0].clip(-30, 0).astype(float)), rtol=4e-6)
    assert (x[1, x[0] >= 0] == 1).all() and (x[2] == x[0].clip(0)).all()


def test_totals_keep_their_order():
    @numba.njit
    def add(x):
        a, b, c = load_lanes(row(x, 0), 0, REGISTER), load_lanes(row(x, 1), 0, REGISTER), load(row(x, 2), 0)
        return totals((a, b, b * 2, a * 3, a + b, a, b - a, b, a * 5, b * 7)), totals((c,))

    x = np.random.default_rng(0).integers(100, size=(3, LANES)).astype(np.float32)
    a, b = x[:2, :REGISTER].sum(1)
    assert add(x) == ((a, b, b * 2, a * 3, a + b, a, b - a, b, a * 5, b * 7), (x[2].sum(),))
