// Uses each kind of memory and packet that an ordinary program needs, and compares the results with the host's.
#include <numeric>
#include <vector>

#include "check.h"

constexpr int count = 300'001;
constexpr size_t bytes = count * sizeof(int);

__global__ void triple_and_add(const int *in, int *out, int addend) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = 3 * in[i] + addend;
}

void launch(const int *in, int *out, int addend, hipStream_t stream = nullptr) {
  triple_and_add<<<count / 256 + 1, 256, 0, stream>>>(in, out, addend);
}

void two_streams(const std::vector<int> &in, int *device) {
  int *pinned;
  hipStream_t producer, consumer;
  hipEvent_t start, ready;
  HIP(hipHostMalloc(&pinned, bytes));
  HIP(hipStreamCreate(&producer));
  HIP(hipStreamCreate(&consumer));
  HIP(hipEventCreate(&start));
  HIP(hipEventCreate(&ready));

  HIP(hipEventRecord(start, producer));
  HIP(hipMemcpyAsync(device, in.data(), bytes, hipMemcpyHostToDevice, producer));
  launch(device, device, 1, producer);
  HIP(hipEventRecord(ready, producer));
  HIP(hipStreamWaitEvent(consumer, ready, 0));
  launch(device, device, 2, consumer);
  HIP(hipMemcpyAsync(pinned, device, bytes, hipMemcpyDeviceToHost, consumer));
  HIP(hipStreamSynchronize(consumer));
  for (int i = 0; i < count; i++) REQUIRE(pinned[i] == 9 * in[i] + 5);

  float milliseconds = 0;
  HIP(hipEventElapsedTime(&milliseconds, start, ready));
  REQUIRE(milliseconds > 0);
  HIP(hipHostFree(pinned));
}

void host_memory(std::vector<int> in) {
  int *managed;
  HIP(hipMallocManaged(&managed, bytes));
  HIP(hipHostRegister(in.data(), bytes, 0));
  launch(in.data(), managed, 7);
  HIP(hipDeviceSynchronize());
  for (int i = 0; i < count; i++) REQUIRE(managed[i] == 3 * in[i] + 7);
  HIP(hipHostUnregister(in.data()));
  HIP(hipFree(managed));
}

void rectangle(const std::vector<int> &in, int *device) {
  constexpr int width = 37, height = 50, from_pitch = 101, to_pitch = 64;
  std::vector<int> out(count);
  HIP(hipMemset(device, 0xff, bytes));
  HIP(hipMemcpy2D(device, 4 * to_pitch, in.data(), 4 * from_pitch, 4 * width, height, hipMemcpyHostToDevice));
  HIP(hipMemcpy(out.data(), device, bytes, hipMemcpyDeviceToHost));
  for (int i = 0; i < count; i++) {
    int x = i % to_pitch, y = i / to_pitch;
    REQUIRE(out[i] == (x < width && y < height ? in[y * from_pitch + x] : -1));
  }
}

int main(int argc, char **) {
  // With any argument, waits sleep on the driver's events, where they would otherwise spin.
  if (argc > 1) HIP(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
  std::vector<int> in(count);
  std::iota(in.begin(), in.end(), -5);
  int *device;
  HIP(hipMalloc(&device, bytes));
  two_streams(in, device);
  host_memory(in);
  rectangle(in, device);
  HIP(hipFree(device));
  std::puts("correct");
}
