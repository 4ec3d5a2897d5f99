"""Runs Triton on an AMD GPU with NumPy in place of torch. Nothing here knows of wavetank.

Triton asks torch only for the current device and stream, and for arrays with an address and a type.
"""

import ctypes
import functools
import os
import weakref
from typing import Any

import numpy as np
import triton
from numpy.typing import NDArray
from triton.backends.amd.driver import HIPDriver, HIPLauncher, HIPUtils


class NumpyDriver(HIPDriver):
    """Triton's HIP driver, on the first device and its default stream."""

    def __init__(self) -> None:
        # The base class's constructor would import torch.
        self.utils = HIPUtils()
        self.launcher_cls = HIPLauncher

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0


def activate() -> None:
    """Call this once, before the first kernel."""
    triton.runtime.driver.set_active(NumpyDriver())


class DeviceArray:
    """A copy of a NumPy array in the GPU's memory, which a kernel takes as a pointer."""

    def __init__(self, array: NDArray[Any]) -> None:
        array = np.ascontiguousarray(array)
        # The type goes by name: given NumPy's objects, Triton takes one 8-bit float for another that it saw earlier.
        self.shape, self.dtype, self.nbytes = array.shape, array.dtype.name, array.nbytes
        self._pointer = ctypes.c_void_p()
        _hip("hipMalloc", ctypes.byref(self._pointer), ctypes.c_size_t(self.nbytes))
        weakref.finalize(self, _hip, "hipFree", self._pointer)
        _hip("hipMemcpyHtoD", self._pointer, array.ctypes, ctypes.c_size_t(self.nbytes))

    def numpy(self) -> NDArray[Any]:
        """The contents, once the kernels launched so far have finished."""
        array = np.empty(self.shape, self.dtype)
        _hip("hipMemcpyDtoH", array.ctypes, self._pointer, ctypes.c_size_t(self.nbytes))
        return array

    def data_ptr(self) -> int:
        return self._pointer.value or 0

    def ptr_range(self) -> int:
        """Triton uses buffer instructions for arrays that it knows to be under 2 GiB."""
        return self.nbytes


@functools.cache
def _runtime() -> ctypes.CDLL:
    runtime = ctypes.CDLL(os.environ.get("TRITON_LIBHIP_PATH", "libamdhip64.so"))
    runtime.hipGetErrorName.restype = ctypes.c_char_p
    return runtime


def _hip(function: str, *arguments: object) -> None:
    if status := _runtime()[function](*arguments):
        raise RuntimeError(f"{function} failed: {_runtime().hipGetErrorName(status).decode()}")
