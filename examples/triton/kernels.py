"""Triton kernels. All arrays are dense and row-major, and no size need be a multiple of its block."""

import triton
import triton.language as tl


@triton.jit
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor, length: tl.tensor, block: tl.constexpr) -> None:
    index = tl.program_id(0) * block + tl.arange(0, block)
    inside = index < length
    tl.store(out + index, tl.load(x + index, inside) + tl.load(y + index, inside), inside)


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, width: tl.tensor, block: tl.constexpr) -> None:
    """One program for each row, which must fit in a block."""
    column = tl.arange(0, block)
    index, inside = tl.program_id(0) * width + column, column < width
    row = tl.load(x + index, inside, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + index, weights / tl.sum(weights), inside)


@triton.jit
def layer_norm(
    x: tl.tensor,
    gain: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    width: tl.tensor,
    epsilon: tl.tensor,
    block: tl.constexpr,
) -> None:
    """One program for each row, which must fit in a block. It computes in f32, whatever the arrays hold."""
    column = tl.arange(0, block)
    index, inside = tl.program_id(0) * width + column, column < width
    row = tl.load(x + index, inside, other=0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row) / width, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred) / width + epsilon)
    tl.store(out + index, normal * tl.load(gain + column, inside) + tl.load(bias + column, inside), inside)


@triton.jit
def matmul(
    a: tl.tensor,
    b: tl.tensor,
    out: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    depth: tl.tensor,
    tile: tl.constexpr,
    step: tl.constexpr,
) -> None:
    """One program for each square tile of the product."""
    row = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    column = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, depth, step):
        k = start + tl.arange(0, step)
        left = tl.load(a + row * depth + k[None, :], (row < height) & (k[None, :] < depth), other=0.0)
        right = tl.load(b + k[:, None] * width + column, (k[:, None] < depth) & (column < width), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(out + row * width + column, total, (row < height) & (column < width))


@triton.jit
def causal_attention(
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    scale: tl.tensor,
    features: tl.constexpr,
    block: tl.constexpr,
) -> None:
    """Flash attention (Dao et al., 2022) over arrays of heads x length x features.

    One program for each block of queries in each head. It never holds more than a block of scores: when a row's
    maximum rises, what has been summed so far is scaled down to match.
    """
    first = tl.program_id(0) * block
    position = first + tl.arange(0, block)[:, None]
    feature = tl.program_id(1) * length * features + tl.arange(0, features)[None, :]
    query = tl.load(queries + position * features + feature, position < length, other=0.0)

    peak = tl.full((block, 1), -float("inf"), tl.float32)
    weight_sum = tl.zeros((block, 1), tl.float32)
    total = tl.zeros((block, features), tl.float32)
    for start in range(0, first + block, block):
        seen = start + tl.arange(0, block)
        index, inside = seen[:, None] * features + feature, seen[:, None] < length
        key, value = tl.load(keys + index, inside, other=0.0), tl.load(values + index, inside, other=0.0)
        scores = tl.where(seen[None, :] <= position, tl.dot(query, tl.trans(key)) * scale, -float("inf"))

        new_peak = tl.maximum(peak, tl.max(scores, 1, keep_dims=True))
        weights, decay = tl.exp(scores - new_peak), tl.exp(peak - new_peak)
        weight_sum = weight_sum * decay + tl.sum(weights, 1, keep_dims=True)
        total = tl.dot(weights.to(value.dtype), value, total * decay)
        peak = new_peak
    tl.store(out + position * features + feature, total / weight_sum, position < length)
