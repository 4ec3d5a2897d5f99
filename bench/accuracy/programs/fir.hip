#include "common.h"

__global__ void filter(float *out, float *coefficients, float *in, float *history, unsigned taps) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (unsigned k = 0; k < taps; k++) {
    float sample = i >= k ? in[i - k] : history[taps - (k - i)];
    sum += coefficients[k] * sample;
  }
  out[i] = sum;
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: fir OUTPUTS TAPS; prints microseconds");
  size_t n = arguments.number(), taps = arguments.number();
  auto index = [](size_t i) { return i; };
  float *in = on_device(tabulate<float>(n, index)), *coefficients = on_device(tabulate<float>(taps, index));
  float *history = on_device(std::vector<float>(taps)), *out = allocate<float>(n);
  double time = warm_microseconds([&] { filter<<<n / 256, 256>>>(out, coefficients, in, history, taps); });
  auto result = download(out, n);
  for (size_t i = 0; i < n; i++) {
    double sum = 0;
    for (size_t k = 0; k < taps && k <= i; k++) sum += k * (i - k);
    require_close(result[i], sum);
  }
  report(time);
}
