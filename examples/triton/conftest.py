"""Gives each test a way to run kernels: on the GPU that HIP finds, or with `--ahead-of-time`, through wavetank."""

import re
from collections.abc import Callable, Iterator

import ahead_of_time
import numpy as np
import numpy_device
import pytest
import triton
from triton.compiler import CompiledKernel


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--ahead-of-time", metavar="PROCESSOR", help="compile for this, and run with `wavetank launch`")


def launch_with_hip(
    kernel: triton.JITFunction, grid: tuple[int, ...], *arguments: object, **options: object
) -> CompiledKernel:
    copies = [numpy_device.DeviceArray(value) if isinstance(value, np.ndarray) else value for value in arguments]
    compiled = kernel[grid](*copies, **options)
    for value, copy in zip(arguments, copies, strict=True):
        if isinstance(value, np.ndarray) and isinstance(copy, numpy_device.DeviceArray):
            value[...] = copy.numpy()
    return compiled


@pytest.fixture(scope="session")
def launch(pytestconfig: pytest.Config) -> Callable[..., CompiledKernel]:
    if processor := pytestconfig.getoption("ahead_of_time"):
        ahead_of_time.activate(processor)
        return ahead_of_time.launch
    numpy_device.activate()
    return launch_with_hip


@pytest.fixture(params=["global", "buffer"])
def run(request: pytest.FixtureRequest, launch: Callable[..., CompiledKernel]) -> Iterator[Callable[..., str]]:
    """Runs a kernel on NumPy arrays, with one kind of load, and returns its assembly."""

    def run_kernel(*arguments: object, **options: object) -> str:
        assembly: str = launch(*arguments, **options).asm["amdgcn"]
        assert set(re.findall(r"\b(global|buffer)_load", assembly)) == {request.param}
        return assembly

    with triton.knobs.amd.scope():
        triton.knobs.amd.use_buffer_ops = request.param == "buffer"
        yield run_kernel
