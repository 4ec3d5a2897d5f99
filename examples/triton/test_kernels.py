"""Compares the kernels with NumPy in double precision. Each tolerance follows from a kernel's roundings."""

import re
from collections.abc import Callable
from typing import Any

import kernels
import ml_dtypes
import numpy as np
import pytest
import triton
from numpy.typing import DTypeLike, NDArray

Run = Callable[..., str]
Array = NDArray[Any]

# The largest relative error of one rounding.
F16_ROUNDING, F32_ROUNDING = 2.0**-11, 2.0**-24

# The 8-bit formats that each processor's matrix instructions take: E4M3, then E5M2.
EIGHT_BIT_FORMATS = {
    "gfx942": (ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2fnuz),
    "gfx950": (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2),
}


def random(seed: int, dtype: DTypeLike, *shape: int) -> Array:
    """Values of either sign, between 1/4 and 2 in size: the matrix instructions of gfx90a would drop denormals."""
    generator = np.random.default_rng(seed)
    values: Array = generator.uniform(0.25, 2, shape) * generator.choice([-1, 1], shape)
    return values.astype(dtype)


def unwritten(dtype: DTypeLike, *shape: int) -> Array:
    return np.full(shape, np.nan, dtype)


def exact(array: Array) -> Array:
    return array.astype(np.float64)


def softmax(scores: Array) -> Array:
    weights: Array = np.exp(scores - scores.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return weights


def assert_within(result: Array, expected: Array, tolerance: Array) -> None:
    worst = np.max(np.abs(exact(result) - expected) / tolerance)
    assert worst <= 1, f"an error is {worst} times its tolerance"


def test_add(run: Run) -> None:
    length = 2500
    x, y, out = random(1, np.float32, length), random(2, np.float32, length), unwritten(np.float32, length + 8)
    run(kernels.add, (triton.cdiv(length, 1024),), x, y, out, length, block=1024)
    np.testing.assert_array_equal(out[:length], x + y)
    assert np.isnan(out[length:]).all()


def test_softmax(run: Run) -> None:
    rows, width = 5, 781
    # Without the row's maximum taken off, exp would overflow.
    x, out = random(3, np.float32, rows, width) + 100, unwritten(np.float32, rows, width)
    run(kernels.softmax, (rows,), x, out, width, block=1024)
    expected = softmax(exact(x))
    # exp of an argument down to -4 costs up to 8 roundings, the sum's tree 10, and the division 2.
    assert_within(out, expected, 20 * F32_ROUNDING * expected)


def test_layer_norm(run: Run) -> None:
    rows, width, epsilon = 5, 400, 0.01
    x, out = random(4, np.float16, rows, width) + 3, unwritten(np.float16, rows, width)
    gain, bias = random(5, np.float16, width), random(6, np.float16, width)
    run(kernels.layer_norm, (rows,), x, gain, bias, out, width, epsilon, block=512)
    centred = exact(x) - exact(x).mean(1, keepdims=True)
    expected = centred / np.sqrt(centred.var(1, keepdims=True) + epsilon) * gain + bias
    # The result is rounded to f16 once, after some 16 f32 operations on values of about 4.
    assert_within(out, expected, F16_ROUNDING * np.abs(expected) + 64 * F32_ROUNDING)


def check_matmul(run: Run, dtype: DTypeLike, instruction: str) -> None:
    height, width, depth = 70, 80, 144
    a, b, out = random(7, dtype, height, depth), random(8, dtype, depth, width), unwritten(np.float32, height, width)
    grid = (triton.cdiv(height, 64), triton.cdiv(width, 64))
    assembly = run(kernels.matmul, grid, a, b, out, height, width, depth, tile=64, step=64)
    assert re.search(rf"v_mfma_\w*({instruction})", assembly)
    # Products are exact in f32, so only the additions round.
    assert_within(out, exact(a) @ exact(b), depth * F32_ROUNDING * (np.abs(exact(a)) @ np.abs(exact(b))))


def test_matmul_f16(run: Run) -> None:
    check_matmul(run, np.float16, "[^b]f16")


def test_matmul_bf16(run: Run) -> None:
    check_matmul(run, ml_dtypes.bfloat16, "bf16")


@pytest.mark.parametrize("name", ["fp8", "bf8"])
def test_matmul_eight_bits(run: Run, name: str) -> None:
    processor = triton.runtime.driver.active.get_current_target().arch
    if processor not in EIGHT_BIT_FORMATS:
        pytest.skip(f"{processor} has no 8-bit matrix instructions")
    check_matmul(run, EIGHT_BIT_FORMATS[processor][name == "bf8"], f"{name}|f8f6f4")


def test_flash_attention(run: Run) -> None:
    shape = heads, length, features = 2, 150, 32
    queries, keys, values = (random(seed, np.float16, *shape) for seed in (9, 10, 11))
    out, scale = unwritten(np.float16, *shape), 0.125
    grid = (triton.cdiv(length, 64), heads)
    assembly = run(
        kernels.causal_attention, grid, queries, keys, values, out, length, scale, features=features, block=64
    )
    assert "v_mfma" in assembly
    scores = exact(queries) @ exact(keys).mT * scale
    weights = softmax(np.where(np.tri(length, dtype=bool), scores, -np.inf))
    # Each weight is rounded to f16, and so is the result.
    assert_within(out, weights @ exact(values), 2 * F16_ROUNDING * (weights @ np.abs(exact(values))))
