// Copies 8 MiB three times, as the program behind AMD's recordings does.
#include <hip/hip_runtime.h>

#include <vector>

extern "C" __global__ void vcopy(double *to, const double *from, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) to[i] = from[i];
}

int main() {
  constexpr int count = 1 << 20, bytes = count * sizeof(double);
  std::vector<double> original(count, 1.5), copy(count);
  double *from, *to;
  if (hipMalloc(&from, bytes) || hipMalloc(&to, bytes)) return 1;
  if (hipMemcpy(from, original.data(), bytes, hipMemcpyHostToDevice)) return 1;
  for (int launch = 0; launch < 3; launch++) vcopy<<<count / 256, 256>>>(to, from, count);
  return hipMemcpy(copy.data(), to, bytes, hipMemcpyDeviceToHost) || copy != original;
}
