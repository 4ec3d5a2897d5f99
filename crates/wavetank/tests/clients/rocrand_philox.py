"""Prints numbers from rocRAND's Philox generator. The arguments are the seed, then the length of each batch."""

import ctypes
import sys

ROCRAND_RNG_PSEUDO_PHILOX4_32_10 = 404

hip = ctypes.CDLL("libamdhip64.so")
rocrand = ctypes.CDLL("librocrand.so.1")
seed, *lengths = map(int, sys.argv[1:])

generator = ctypes.c_void_p()
assert rocrand.rocrand_create_generator(ctypes.byref(generator), ROCRAND_RNG_PSEUDO_PHILOX4_32_10) == 0
assert rocrand.rocrand_set_seed(generator, ctypes.c_uint64(seed)) == 0
for length in lengths:
    numbers, on_device = (ctypes.c_uint32 * length)(), ctypes.c_void_p()
    size = ctypes.c_size_t(ctypes.sizeof(numbers))
    assert hip.hipMalloc(ctypes.byref(on_device), size) == 0
    assert rocrand.rocrand_generate(generator, on_device, ctypes.c_size_t(length)) == 0
    assert hip.hipMemcpyDtoH(numbers, on_device, size) == 0
    assert hip.hipFree(on_device) == 0
    print(*numbers)
assert rocrand.rocrand_destroy_generator(generator) == 0
