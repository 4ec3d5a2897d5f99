"""Compiles a kernel of `examples/triton` for gfx942, and prints what a launch of it needs.

Usage: compile_triton.py OUTPUT KERNEL ARGUMENT...

An argument is an array's element type, a number, or `constant=number`.
"""

import json
import sys
from pathlib import Path

import ahead_of_time
import kernels
import numpy as np


def main(output: str, name: str, *words: str) -> None:
    constants = {key: int(value) for key, value in (word.split("=") for word in words if "=" in word)}
    given = [word for word in words if "=" not in word]
    arguments = [np.zeros(1, word) if word[0].isalpha() else json.loads(word) for word in given]
    ahead_of_time.activate("gfx942")
    compiled = ahead_of_time.compile_for(getattr(kernels, name), *arguments, **constants)
    Path(output).write_bytes(compiled.asm["hsaco"])
    work_items = compiled.metadata.num_warps * ahead_of_time.WAVE_SIZE
    print(json.dumps({"work_items": work_items, "lds_bytes": compiled.metadata.shared}))


if __name__ == "__main__":
    main(*sys.argv[1:])
