"""Compiles Triton kernels with no GPU, and runs them through `wavetank launch`, which needs no ROCm."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import triton
from numpy.typing import NDArray
from triton.backends.compiler import GPUTarget
from triton.compiler import CompiledKernel

WAVE_SIZE = 64


class _CompilingDriver:
    """As much of a driver as Triton's compiler asks for."""

    def __init__(self, processor: str) -> None:
        self._target = GPUTarget("hip", processor, WAVE_SIZE)

    def get_current_target(self) -> GPUTarget:
        return self._target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0


class _Pointer:
    """Describes an array to the compiler."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.dtype, self._nbytes = array.dtype.name, array.nbytes

    def data_ptr(self) -> int:
        """Only its alignment matters."""
        return 0

    def ptr_range(self) -> int:
        return self._nbytes


def activate(processor: str) -> None:
    """Call this once, before the first kernel, with a name such as `gfx950`."""
    triton.runtime.driver.set_active(_CompilingDriver(processor))


def compile_for(kernel: triton.JITFunction, *arguments: object, **options: object) -> CompiledKernel:
    """The kernel as Triton specialises it for such arguments."""
    described = [_Pointer(value) if isinstance(value, np.ndarray) else value for value in arguments]
    return kernel.warmup(*described, grid=None, **options)


def launch(kernel: triton.JITFunction, grid: tuple[int, ...], *arguments: object, **options: object) -> CompiledKernel:
    """Like `kernel[grid](*arguments, **options)`, with NumPy arrays, which are updated in place.

    The other `arguments` are plain numbers. `options` are constants, and settings such as `num_warps`.
    """
    compiled = compile_for(kernel, *arguments, **options)
    metadata = compiled.metadata

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.hsaco").write_bytes(compiled.asm["hsaco"])
        forms, arrays = [], {}
        for (name, kind), value in zip(compiled.src.signature.items(), arguments, strict=False):
            if isinstance(value, np.ndarray):
                Path(folder, f"{name}.in").write_bytes(value.tobytes())
                forms.append(f"inout:raw:{name}.in:{name}.out")
                arrays[name] = value
            elif kind != "constexpr":  # Triton also makes a constant of an integer that is 1.
                forms.append(f"{kind.replace('fp', 'f')}:{value}")
        # Triton adds two pointers, for the scratch of tensor descriptors and of its profiler.
        forms += ["null", "null"]

        command = ["wavetank", "launch", "kernel.hsaco", f"--gpu={metadata.target.arch}", f"--lds={metadata.shared}"]
        command += [f"--grid={','.join(map(str, grid))}", f"--block={metadata.num_warps * WAVE_SIZE}"]
        subprocess.run(command + [f"--arg={form}" for form in forms], cwd=folder, check=True)
        for name, array in arrays.items():
            array[...] = np.fromfile(Path(folder, f"{name}.out"), array.dtype).reshape(array.shape)
    return compiled
