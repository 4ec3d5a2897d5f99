"""For each line read, takes a step of training on tinygrad's default device, and prints the loss.

The network is the usual small one for handwritten digits. Its batch is noise, which costs the same.
"""

import math
import sys

import numpy as np
from tinygrad.engine.jit import TinyJit
from tinygrad.helpers import Context
from tinygrad.nn.optim import SGD
from tinygrad.tensor import Tensor

BATCH = 64
SIDE = 28
CLASSES = 10

random = np.random.default_rng(1)


def normal(deviation: float, *shape: int) -> Tensor:
    """From NumPy, so that every device starts from the same bits."""
    return Tensor(random.normal(0, deviation, shape).astype(np.float32)).realize()


def main() -> None:
    shapes = [(16, 1, 5, 5), (32, 16, 5, 5), (CLASSES, 32 * 4 * 4)]
    *filters, last = layers = [normal(math.prod(shape[1:]) ** -0.5, *shape) for shape in shapes]
    optimizer = SGD(layers, lr=0.001, momentum=0.5)
    images, labels = normal(1, BATCH, 1, SIDE, SIDE), Tensor(np.arange(BATCH, dtype=np.int32) % CLASSES).realize()

    # From the third call on, this replays recorded kernels, with little Python.
    @TinyJit
    def step() -> Tensor:
        optimizer.zero_grad()
        features = images
        for weights in filters:
            pooled = features.conv2d(weights).relu().max_pool2d()
            assert isinstance(pooled, Tensor)
            features = pooled
        loss = (features.flatten(1) @ last.T).sparse_categorical_crossentropy(labels).backward()
        return loss.realize(*optimizer.schedule_step())

    with Context(TRAINING=1):  # type: ignore[no-untyped-call]
        for _ in sys.stdin:
            print(step().item(), flush=True)


if __name__ == "__main__":
    main()
