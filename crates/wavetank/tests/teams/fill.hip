// Fills as many floats as its argument says, in each of $ROUNDS launches.
#include <hip/hip_runtime.h>

#include <cstdlib>

__global__ void fill(float *values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

int main(int, char **words) {
  int count = atoi(words[1]), rounds = getenv("ROUNDS") ? atoi(getenv("ROUNDS")) : 1;
  float *values;
  if (hipMalloc(&values, count * sizeof(float)) != hipSuccess) return 9;
  for (int round = 0; round < rounds; round++) fill<<<count / 256, 256>>>(values);
  return hipDeviceSynchronize() != hipSuccess;
}
