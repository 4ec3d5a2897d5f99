// Removes noise from a signal with a sliding median. Each thread sorts a private array in a real function call,
// so the array and the call stack live in scratch memory.
#include "example.h"

constexpr int RADIUS = 12, WINDOW = 2 * RADIUS + 1;

__host__ __device__ int clamp_index(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }

__device__ __noinline__ void insertion_sort(float *values, int n) {
  for (int i = 1; i < n; i++) {
    float value = values[i];
    int place = i;
    for (; place > 0 && values[place - 1] > value; place--) values[place] = values[place - 1];
    values[place] = value;
  }
}

__global__ void median_filter(const float *signal, float *filtered, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float window[WINDOW];
  for (int j = 0; j < WINDOW; j++) window[j] = signal[clamp_index(i + j - RADIUS, n)];
  insertion_sort(window, WINDOW);
  filtered[i] = window[RADIUS];
}

int main() {
  const int n = 5000;
  auto signal = random_vector<float>(n, -1, 1);

  DeviceArray<float> device_signal(signal), filtered(n);
  median_filter<<<blocks_for(n, 128), 128>>>(device_signal, filtered, n);

  std::vector<float> expected(n), window(WINDOW);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < WINDOW; j++) window[j] = signal[clamp_index(i + j - RADIUS, n)];
    std::nth_element(window.begin(), window.begin() + RADIUS, window.end());
    expected[i] = window[RADIUS];
  }
  verify("medians", filtered.to_host(), expected);
}
