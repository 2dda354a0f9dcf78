# ruff: noqa: F841
"""Random shapes, strides, broadcasts, indices and overlaps, against NumPy.

`GRIDWIND_ROUNDS` multiplies the number of trials. A failure names the seed of its own.
"""

import operator
import os

import numpy as np
import pytest

import gridwind
import gridwind.array as xp
from gridwind import storage
from gridwind.gtscript import BACKWARD, FORWARD, IJ, PARALLEL, Field, computation, interval

TYPES = [np.bool_, np.int8, np.int16, np.int32, np.int64, np.float32, np.float64]
ROUNDS = int(os.environ.get("GRIDWIND_ROUNDS", "1"))


def trials(count):
    """Runs a test for so many seeds."""

    def decorate(trial):
        def test():
            for seed in range(count * ROUNDS):
                try:
                    with np.errstate(all="ignore"):
                        trial(np.random.default_rng(seed))
                except BaseException as error:
                    error.add_note(f"the seed is {seed}")
                    raise

        return test

    return decorate


def pick(rng, options):
    return options[rng.integers(len(options))]


def any_shape(rng, rank=None, sizes=(0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 9, 17)):
    return tuple(pick(rng, sizes) for _ in range(rng.integers(6) if rank is None else rank))


def numbers(rng, shape, dtype):
    """Small enough for sums to be exact."""
    values = rng.integers(-20, 21, shape) / (4 if np.dtype(dtype).kind == "f" else 1)
    return np.asarray(values > 0 if dtype is np.bool_ else values, dtype)


def placed(rng, host):
    """The same on the device, as an array or a storage in any order of memory."""
    order = rng.permutation(host.ndim)
    if rng.random() < 0.5:
        return xp.asarray(host.transpose(order), order="C").transpose(np.argsort(order))
    aligned = [rng.integers(size + 1) for size in host.transpose(order).shape]
    stored = storage.from_array(host.transpose(order), aligned_index=aligned)
    return stored.view.transpose(np.argsort(order))


def window(rng, room, size):
    """A slice that picks `size` of `room` elements."""
    step = pick(rng, [n for n in (1, 1, 1, 2, 3) if (size - 1) * n < room or size == 0])
    span = max((size - 1) * step + 1, 0)
    start = int(rng.integers(room - span + 1))
    if size and rng.random() < 0.25:
        return slice(start + span - 1, start - 1 if start else None, -step)
    return slice(start, start + span, step)


def operand(rng, shape, dtype):
    """A view of a larger array on the host and on the device, and those larger ones."""
    host = numbers(rng, [size + pick(rng, (0, 0, 1, size + 2)) for size in shape], dtype)
    index = (*(window(rng, *pair) for pair in zip(host.shape, shape, strict=True)), ...)
    device = placed(rng, host)
    return host[index], device[index], (host, device)


def narrower(rng, shape):
    """A shape that broadcasts to `shape`."""
    kept = shape[pick(rng, (0, 0, rng.integers(len(shape) + 1))) :]
    return tuple(1 if rng.random() < 0.25 else size for size in kept)


def same(want, got):
    assert isinstance(got, xp.Array)
    np.testing.assert_array_equal(got.get(), np.asarray(want), strict=True)


def alike(function, hosts, devices):
    """Either both refuse, or the results are the same."""
    try:
        want = function(*hosts)
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        kind = next(
            k for k in (IndexError, TypeError, ValueError, OverflowError) if isinstance(error, k)
        )
        with pytest.raises(kind):
            function(*devices)
        return
    same(want, function(*devices))


BINARY = [
    *(operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod),
    *(operator.lt, operator.eq, operator.and_, operator.xor, operator.lshift, operator.rshift),
    *(np.maximum, np.logical_or),
]


@trials(250)
def test_operators_broadcast_and_promote(rng):
    shape, function = any_shape(rng), pick(rng, BINARY)
    hosts, devices = map(
        list,
        zip(*(operand(rng, narrower(rng, shape), pick(rng, TYPES))[:2] for _ in "ab"), strict=True),
    )
    if rng.random() < 0.3:
        at, scalar = rng.integers(2), pick(rng, [3, -2, 0.75, True, np.float32(1.5), np.int16(7)])
        hosts[at] = devices[at] = scalar
    alike(function, hosts, devices)


@trials(300)
def test_views_of_one_array_are_read_before_any_is_written(rng):
    shape = any_shape(rng, rng.integers(1, 5))
    host = numbers(rng, [2 * max(shape) + 1] * len(shape), pick(rng, [np.int16, np.float64]))
    device = placed(rng, host)
    room = pick(rng, [len(host), max(shape) + 1])
    target, source = (
        tuple(window(rng, room, size) for size in sizes)
        for sizes in (shape, [1 if rng.random() < 0.15 else size for size in shape])
    )
    order, is_update = (
        rng.permutation(len(shape)) if rng.random() < 0.3 else None,
        rng.random() < 0.5,
    )
    for x in (host, device):
        value = (x if order is None else x.transpose(order))[source]
        if is_update:
            x[target] -= value
        else:
            x[target] = value.copy() if x is host else value
    same(host, device)


@trials(150)
def test_uploads_and_conversions_reach_only_their_elements(rng):
    shape, dtype = any_shape(rng), pick(rng, TYPES)
    host, device, wholes = operand(rng, shape, dtype)
    value, on_device, _ = operand(rng, narrower(rng, shape), pick(rng, TYPES))
    host[...] = value
    device[...] = pick(rng, [value, on_device])
    same(*wholes)
    same(host, device)


@trials(200)
def test_reductions(rng):
    shape = list(any_shape(rng, rng.integers(1, 5), (0, 1, 2, 3, 5, 8)))
    shape[rng.integers(len(shape))] = pick(rng, (3, 3, 40, 256, 257, 700))
    host, device, _ = operand(rng, shape, pick(rng, TYPES))
    name = pick(rng, ["sum", "min", "max", "any", "all", "argmax", "argmin", "cumsum"])
    if name.startswith(("arg", "cum")):
        options = {"axis": pick(rng, [None, *range(-1, len(shape))])}
    else:
        axes = tuple(at for at in range(len(shape)) if rng.random() < 0.5)
        options = {"axis": pick(rng, [axes, axes, None]), "keepdims": rng.random() < 0.3}
    alike(lambda x: getattr(x, name)(**options), [host], [device])


def any_index(rng, shape):
    index, own, at = [], any_shape(rng, rng.integers(3), (0, 1, 2, 3, 6)), 0
    while at < len(shape) and rng.random() < 0.9:
        size, kind = shape[at], rng.random()
        if kind < 0.35:
            wild = size + (rng.random() < 0.05)
            index.append(rng.integers(-wild, max(wild, 1), narrower(rng, own) or (1,)))
        elif kind < 0.5:
            index.append(rng.random(shape[at : at + rng.integers(3)]) < 0.5)
            at += np.ndim(index[-1]) - 1
        elif kind < 0.6 and size:
            index.append(int(rng.integers(-size, size)))
        elif kind < 0.7:
            index.append(None)
            continue
        elif kind < 0.8 and not any(item is ... for item in index):
            index.append(...)
            at += rng.integers(len(shape) - at + 1) - 1
            continue
        else:
            index.append(window(rng, size, rng.integers(size + 1)))
        at += 1
    return tuple(index)


@trials(400)
def test_gathers_and_scatters(rng):
    host, device, wholes = operand(
        rng, any_shape(rng, sizes=(1, 2, 3, 4, 6)), pick(rng, TYPES[::3])
    )
    index = any_index(rng, host.shape)
    ours = tuple(
        placed(rng, item) if isinstance(item, np.ndarray) and rng.random() < 0.7 else item
        for item in index
    )
    try:
        want = host[index]
    except IndexError:
        with pytest.raises(IndexError):
            device[ours] = 1
        same(*wholes)
        return
    # NumPy does not look at indices that pick nothing.
    if np.size(want):
        same(want, device[ours])
        value, on_device, _ = operand(rng, narrower(rng, np.shape(want)), host.dtype.type)
        # With gaps or reversed, NumPy would not go through the indices in their order.
        host[index] = value.copy()
        device[ours] = pick(rng, [value, on_device])
        same(*wholes)


@trials(300)
def test_a_reshape_is_a_view_when_numpys_is(rng):
    host = numbers(rng, any_shape(rng, sizes=(1, 2, 3, 4, 6)), np.int32)
    device = xp.asarray(host)
    index = (
        *(window(rng, size, pick(rng, (size, size, size // 2 + 1))) for size in host.shape),
        ...,
    )
    order = rng.permutation(host.ndim) if rng.random() < 0.2 else range(host.ndim)
    views, shape = [x[index].transpose(order) for x in (host, device)], []
    while (rest := views[0].size // int(np.prod(shape))) > 1 or rng.random() < 0.2:
        shape.append(pick(rng, [n for n in range(1, rest + 1) if rest % n == 0]))
    want, got = (view.reshape(shape) for view in views)
    same(want, got)
    assert xp.may_share_memory(got, device) == np.shares_memory(want, host)


@gridwind.stencil
def chained(a: Field[float], b: Field[float], c: Field[float]):
    with computation(PARALLEL), interval(...):
        t = a[1, 0, 0] + c
        b = t - a
        c = 2 * a + t


def chained_on_host(a, b, c):
    t = a[1:] + c[:-1]
    b[:-1] = t - a[:-1]
    c[:-1] = 2 * a[:-1] + t


@gridwind.stencil
def sweeps(a: Field[float], b: Field[float], surface: Field[IJ, float]):
    with computation(FORWARD), interval(...):
        t = a + surface
        b = t + 1
    with computation(BACKWARD), interval(0, -1):
        a = b[0, 0, 1] - t


def sweeps_on_host(a, b, surface):
    t = np.empty(a.shape)
    for k in range(a.shape[2]):
        t[..., k] = a[..., k] + surface
        b[..., k] = t[..., k] + 1
    for k in reversed(range(a.shape[2] - 1)):
        a[..., k] = b[..., k + 1] - t[..., k]


@trials(30)
def test_stencils_on_views_of_one_array_follow_the_execution_model(rng):
    shape, room = (pick(rng, (2, 5)), pick(rng, (1, 3)), pick(rng, (2, 3))), pick(rng, (5, 6, 11))
    host = numbers(rng, [room] * 3, np.float64)
    device = placed(rng, host)
    indices = [tuple(window(rng, room, size) for size in shape) for _ in range(3)]
    indices[1] = pick(rng, [indices[0], *[indices[1]] * 4])
    stencil, on_host = pick(rng, [(chained, chained_on_host), (sweeps, sweeps_on_host)])
    if stencil is sweeps:
        indices[2] = (*indices[2][:2], int(rng.integers(room)))
    views = [device[index] for index in indices]
    domain = (shape[0] - (stencil is chained), *shape[1:])
    on_host(*(host[index] for index in indices))
    pick(
        rng,
        [
            lambda: stencil(*views, domain=domain),
            lambda: stencil.freeze(*views, domain=domain)(),
            lambda: gridwind.Program.builder().call(stencil, *views, domain=domain).build().run(1),
        ],
    )()
    same(host, device)
