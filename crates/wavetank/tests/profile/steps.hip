// Does what its arguments say, in order.
#include <hip/hip_runtime.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>
#include <vector>

constexpr int COUNT = 4096;

__device__ __noinline__ float cubed(float value) { return value * value * value; }

__global__ void scale(float *values, float factor) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] *= factor; // the scaling
}

template <class T, int STRIDE> __global__ void gather(T *values) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = cubed(values[COUNT + i * STRIDE % COUNT]);
}

// Only one workgroup has much to do.
__global__ void lopsided(float *values, int busy, int rounds) {
  if (blockIdx.x != busy) return;
  float value = values[threadIdx.x];
  for (int round = 0; round < rounds; round++) value = value * value;
  values[threadIdx.x] = value;
}

int main(int count, char **steps) {
  std::vector<float> host(2 * COUNT * 64, 1);
  float *values;
  auto upload = [&] {
    if (hipMalloc(&values, host.size() * sizeof(float)) != hipSuccess) exit(9);
    if (hipMemcpy(values, host.data(), host.size() * sizeof(float), hipMemcpyHostToDevice) != hipSuccess) exit(9);
  };
  upload();
  for (int at = 1; at < count; at++) {
    std::string step = steps[at];
    if (step == "scale") scale<<<COUNT / 256, 256>>>(values, 2);
    if (step == "gather") gather<float, 33><<<COUNT / 128, 128>>>(values);
    if (step == "short") lopsided<<<1, 64>>>(values, 0, 1);
    if (step == "long") lopsided<<<1, 64>>>(values, 0, 1000);
    if (step == "lopsided") lopsided<<<400, 64>>>(values, 1, 10000);
    if (step == "fault") scale<<<1, 64>>>(nullptr, 2);
    if (step == "crash") raise(SIGKILL);
    if (step == "fail") return 7;
    if (step == "interrupt") kill(getppid(), SIGINT), pause();
    if (step == "second-gpu" && hipSetDevice(1) == hipSuccess) upload();
    if (hipDeviceSynchronize() != hipSuccess) return 8;
  }
  if (hipMemcpy(host.data(), values, host.size() * sizeof(float), hipMemcpyDeviceToHost) != hipSuccess) return 9;
  printf("first is %g\n", host[0]);
}
