// Overlaps copies with computation: each stream takes its own share of a pinned buffer there and back.
// The kernel evaluates a polynomial whose coefficients are in constant memory.
#include "example.h"

constexpr int STREAMS = 3, SHARE = 20'000, TERMS = 5;

__constant__ float coefficients[TERMS];

__global__ void evaluate(float *values, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float result = 0;
  for (float coefficient : coefficients) result = fmaf(result, values[i], coefficient);
  values[i] = result;
}

int main() {
  auto polynomial = random_vector<float>(TERMS, -1, 1), inputs = random_vector<float>(STREAMS * SHARE, -2, 2);
  HIP_CHECK(hipMemcpyToSymbol(HIP_SYMBOL(coefficients), polynomial.data(), TERMS * sizeof(float)));

  float *pinned;
  HIP_CHECK(hipHostMalloc(&pinned, inputs.size() * sizeof(float)));
  std::copy(inputs.begin(), inputs.end(), pinned);
  DeviceArray<float> values(inputs.size());

  hipStream_t streams[STREAMS];
  hipEvent_t finished[STREAMS];
  for (int s = 0; s < STREAMS; s++) {
    float *host = pinned + s * SHARE, *device = values + s * SHARE;
    HIP_CHECK(hipStreamCreate(&streams[s]));
    HIP_CHECK(hipEventCreate(&finished[s]));
    HIP_CHECK(hipMemcpyAsync(device, host, SHARE * sizeof(float), hipMemcpyHostToDevice, streams[s]));
    evaluate<<<blocks_for(SHARE, 256), 256, 0, streams[s]>>>(device, SHARE);
    HIP_CHECK(hipMemcpyAsync(host, device, SHARE * sizeof(float), hipMemcpyDeviceToHost, streams[s]));
    HIP_CHECK(hipEventRecord(finished[s], streams[s]));
  }
  for (hipEvent_t event : finished) HIP_CHECK(hipEventSynchronize(event));

  std::vector<float> expected(inputs.size());
  for (size_t i = 0; i < inputs.size(); i++)
    for (float coefficient : polynomial) expected[i] = std::fma(expected[i], inputs[i], coefficient);
  verify("polynomial", std::vector(pinned, pinned + inputs.size()), expected);

  for (hipEvent_t event : finished) HIP_CHECK(hipEventDestroy(event));
  for (hipStream_t stream : streams) HIP_CHECK(hipStreamDestroy(stream));
  HIP_CHECK(hipHostFree(pinned));
}
