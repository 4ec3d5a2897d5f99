"""Splits a half-precision matrix product over two GPUs, then has a kernel read a buffer that is not there."""

import numpy as np
from tinygrad.device import Buffer
from tinygrad.dtype import dtypes
from tinygrad.tensor import Tensor

WILD_ADDRESS = 0x1234000


def main() -> None:
    # Small whole numbers, so that every order of summing gives the same result.
    left, right = np.random.default_rng(7).integers(-4, 5, (2, 32, 32)).astype(np.float16)
    gpus = ("AMD:0", "AMD:1")
    product = Tensor(left).shard(gpus, axis=0).matmul(Tensor(right).shard(gpus), dtype=dtypes.float32)
    np.testing.assert_array_equal(product.to("AMD").numpy(), left.astype(np.float32) @ right.astype(np.float32))
    print("the product is right", flush=True)

    lost = Tensor([1.0, 2.0]).realize()
    buffer = lost.uop.buffer
    assert isinstance(buffer, Buffer)
    buffer._buf.va_addr = WILD_ADDRESS
    print((lost + 1).tolist())


if __name__ == "__main__":
    main()
