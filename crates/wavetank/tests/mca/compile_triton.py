"""Writes the assembly of the example kernels, for the processor that is named, into the current folder."""

import sys
from pathlib import Path

import ahead_of_time
import kernels
import numpy as np

ahead_of_time.activate(sys.argv[1])
half, single = (ahead_of_time._Pointer(np.zeros(1, kind)) for kind in (np.float16, np.float32))
for kernel, arguments, constants in [
    (kernels.softmax, (single, single, 781), {"block": 1024}),
    (kernels.layer_norm, (half, half, half, half, 400, 0.01), {"block": 512}),
    (kernels.matmul, (half, half, single, 70, 80, 144), {"tile": 64, "step": 64}),
    (kernels.causal_attention, (half, half, half, half, 150, 0.125), {"features": 32, "block": 64}),
]:
    compiled = kernel.warmup(*arguments, grid=(1,), **constants)
    Path(f"{compiled.name}.s").write_text(compiled.asm["amdgcn"])
