"""Trains a small convolutional network on tinygrad's default device, and prints the device and each step's loss."""

import json
import math
import sys

import numpy as np
import numpy.typing as npt
from tinygrad.device import Device
from tinygrad.engine.jit import TinyJit
from tinygrad.helpers import Context
from tinygrad.nn.optim import SGD
from tinygrad.tensor import Tensor

STEPS = 24
BATCH = 16
SIDE = 10
CLASSES = 4
CHANNELS = 4

random = np.random.default_rng(7)


def refuse_the_network(event: str, _: tuple[object, ...]) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "urllib.Request"):
        raise RuntimeError(f"this test must not use the network ({event})")


def batch() -> tuple[npt.NDArray[np.float32], npt.NDArray[np.int32]]:
    """Noisy stripes, whose direction is the class."""
    labels = np.arange(BATCH, dtype=np.int32) % CLASSES
    y, x = np.mgrid[:SIDE, :SIDE]
    stripes = np.cos(np.stack([x, y, x + y, x - y]) * np.pi / 2)
    images = stripes[labels, None] + random.normal(0, 0.3, (BATCH, 1, SIDE, SIDE))
    return images.astype(np.float32), labels


def weights(*shape: int) -> Tensor:
    """From NumPy, so that every device starts from the same bits."""
    return Tensor(random.normal(0, math.prod(shape[1:]) ** -0.5, shape).astype(np.float32)).realize()


def train() -> list[float]:
    first, second, last = weights(CHANNELS, 1, 3, 3), weights(CHANNELS, CHANNELS, 3, 3), weights(CLASSES, 4 * CHANNELS)
    optimizer = SGD([first, second, last], lr=0.3, momentum=0.5)

    # The first two calls submit one kernel at a time. Later ones replay a recorded command buffer.
    @TinyJit
    def step(images: Tensor, labels: Tensor) -> Tensor:
        optimizer.zero_grad()
        pooled = images.conv2d(first).relu().max_pool2d()
        assert isinstance(pooled, Tensor)
        features = pooled.conv2d(second).relu().flatten(1)
        loss = (features @ last.T).sparse_categorical_crossentropy(labels).backward()
        return loss.realize(*optimizer.schedule_step())

    with Context(TRAINING=1):  # type: ignore[no-untyped-call]
        return [float(step(*map(Tensor, batch())).item()) for _ in range(STEPS)]


if __name__ == "__main__":
    sys.addaudithook(refuse_the_network)
    print(json.dumps({"device": Device.DEFAULT, "losses": train()}))
