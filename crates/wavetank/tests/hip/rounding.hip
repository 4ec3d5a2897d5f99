// Adds sixteen products to 1, each half of its last place, with one matrix instruction. Prints the sum's bits.
#include "check.h"

typedef _Float16 half4 __attribute__((ext_vector_type(4)));
typedef float sums4 __attribute__((ext_vector_type(4)));

__global__ void add_halves(float* out) {
  half4 small = (_Float16)0x1p-12f;
  *out = __builtin_amdgcn_mfma_f32_16x16x16f16(small, small, (sums4)1.0f, 0, 0, 0)[0];
}

int main() {
  float* out;
  unsigned bits;
  HIP(hipMalloc(&out, sizeof bits));
  add_halves<<<1, 64>>>(out);
  HIP(hipMemcpy(&bits, out, sizeof bits, hipMemcpyDeviceToHost));
  std::printf("%x\n", bits);
}
