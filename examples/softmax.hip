// Softmax over rows of half-precision scores, as in attention. One wave takes each row, two halves at a time.
#include "example.h"

#include <hip/hip_fp16.h>

constexpr int ROWS = 100, COLUMNS = 384, PAIRS = COLUMNS / 2;

// Every lane gets the whole wave's values, combined.
template <typename Combine> __device__ float across_wave(float value, Combine combine) {
  for (int distance = warpSize / 2; distance > 0; distance /= 2) value = combine(value, __shfl_xor(value, distance));
  return value;
}

__global__ void softmax(const __half2 *scores, __half2 *weights) {
  scores += blockIdx.x * PAIRS;
  weights += blockIdx.x * PAIRS;

  // Subtracting the greatest score keeps the exponentials in range.
  float greatest = -INFINITY;
  for (int i = threadIdx.x; i < PAIRS; i += warpSize)
    greatest = fmaxf(greatest, fmaxf(__low2float(scores[i]), __high2float(scores[i])));
  greatest = across_wave(greatest, [](float a, float b) { return fmaxf(a, b); });

  float sum = 0;
  for (int i = threadIdx.x; i < PAIRS; i += warpSize) {
    float low = expf(__low2float(scores[i]) - greatest), high = expf(__high2float(scores[i]) - greatest);
    weights[i] = __floats2half2_rn(low, high);
    sum += low + high;
  }
  sum = across_wave(sum, [](float a, float b) { return a + b; });

  for (int i = threadIdx.x; i < PAIRS; i += warpSize) weights[i] = __hmul2(weights[i], __float2half2_rn(1 / sum));
}

int main() {
  std::vector<__half2> scores(ROWS * PAIRS);
  auto values = random_vector<float>(ROWS * COLUMNS, -2, 2);
  for (int i = 0; i < ROWS * PAIRS; i++) scores[i] = __floats2half2_rn(values[2 * i], values[2 * i + 1]);

  int wave_size;
  HIP_CHECK(hipDeviceGetAttribute(&wave_size, hipDeviceAttributeWarpSize, 0));
  DeviceArray<__half2> device_scores(scores), weights(scores.size());
  softmax<<<ROWS, wave_size>>>(device_scores, weights);

  // Compared as logarithms, since the weights are small and it is their relative error that matters.
  std::vector<double> actual, expected(values.begin(), values.end());
  for (__half2 pair : weights.to_host())
    actual.insert(actual.end(), {std::log(__low2float(pair)), std::log(__high2float(pair))});
  for (auto row = expected.begin(); row != expected.end(); row += COLUMNS) {
    double sum = 0;
    for (int i = 0; i < COLUMNS; i++) sum += std::exp(row[i]);
    for (int i = 0; i < COLUMNS; i++) row[i] -= std::log(sum);
  }
  verify("softmax", actual, expected, 1e-3);
}
