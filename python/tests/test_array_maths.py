"""Each function of elements, on ordinary and special values, against NumPy."""

import numpy as np
import pytest

import gridwind.array as xp

ROUNDED = """acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2 sin sinh tan
    tanh atan2 hypot logaddexp pow""".split()  # noqa: SIM905
EXACT = """abs ceil floor isfinite isinf isnan logical_not negative positive reciprocal rint sign
    signbit sqrt square trunc add copysign divide equal floor_divide greater greater_equal less
    less_equal logical_and logical_or logical_xor maximum minimum multiply nextafter not_equal
    remainder subtract""".split()  # noqa: SIM905
ON_INTEGERS = """abs negative sign square bitwise_invert add subtract multiply floor_divide
    remainder maximum less bitwise_and bitwise_or bitwise_xor bitwise_left_shift
    bitwise_right_shift""".split()  # noqa: SIM905


def both(name, values):
    """NumPy's result and ours, for all values or all pairs."""
    function = getattr(np, name)
    operands = (values,) if function.nin == 1 else (values[:, None], values)
    with np.errstate(all="ignore"):
        return function(*operands), getattr(xp, name)(*map(xp.asarray, operands)).get()


def floats(dtype):
    """No subnormal is among them, nor among the results that matter: a GPU may flush those."""
    rng, large = np.random.default_rng(0), np.finfo(dtype).max ** 0.4
    sizes = [0, np.inf, 0.5, 1, 1.5, 2, 2.5, 3, 8, 0.1, 1e-3, 1e-9, 1 / large, large, 40]
    sizes = np.concatenate([sizes, rng.uniform(0, 1, 20), np.exp(rng.uniform(-5, 4, 20))])
    return np.concatenate([sizes, -sizes, [np.nan]]).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ROUNDED + EXACT)
def test_floats(name, dtype):
    want, got = both(name, floats(dtype))
    if name in EXACT:
        np.testing.assert_array_equal(got, want, strict=True)
    else:
        # The terms of `logaddexp` can cancel.
        limits = np.finfo(dtype)
        least = 2 * limits.eps if name == "logaddexp" else limits.tiny
        np.testing.assert_allclose(got, want, rtol=4 * limits.eps, atol=least, strict=True)
    if name not in ("maximum", "minimum"):
        np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
@pytest.mark.parametrize("name", ON_INTEGERS)
def test_integers(name, dtype):
    least, most, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).bits
    wild = np.random.default_rng(0).integers(least, most, 40) >> np.arange(40) * bits // 40
    edges = [least, least + 1, most, bits - 1, bits, 31, 32, 33, *range(-3, 8)]
    want, got = both(name, np.concatenate([edges, wild]).astype(dtype))
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_what_can_be_exact_is(dtype):
    limits = np.finfo(dtype)
    exponents = np.arange(limits.minexp, limits.maxexp).astype(dtype)
    powers = xp.asarray(np.exp2(exponents))
    np.testing.assert_array_equal(xp.log2(powers), exponents)
    np.testing.assert_array_equal(xp.hypot(3 * powers[:-3], 4 * powers[:-3]), 5 * powers.get()[:-3])


def test_a_sum_has_the_same_bits_on_every_device():
    values = np.random.default_rng(0).normal(size=(301, 7, 530)).astype(np.float32)
    sums = set()
    for device in (None, "cpu", "reference"):
        x = xp.asarray(values, device=device)[::-1, 1:]
        results = (x.sum(), x.sum(axis=(0, 1)), x.cumsum(axis=2))
        sums.add(b"".join(result.get().tobytes() for result in results))
    assert len(sums) == 1
    exact = values[:, 1:].astype(np.float64)
    assert abs(float(results[0]) - exact.sum()) < 1e-8 * np.abs(exact).sum()
