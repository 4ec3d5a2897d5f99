#include "common.h"

__global__ void convolve(int *out, unsigned *in, float *mask, unsigned n, unsigned mask_side) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned column = i % n, row = i / n, pitch = n + mask_side - 1;
  if (column >= n || row >= n) return;
  float sum = 0;
  for (unsigned down = 0; down < mask_side; down++)
    for (unsigned across = 0; across < mask_side; across++)
      sum += float(in[(row + down) * pitch + column + across]) * mask[down * mask_side + across];
  out[i] = int(sum + 0.5f);
}

int main(int, char **argv) {
  Arguments arguments(argv, "usage: simpleconvolution SIDE MASK_SIDE; prints microseconds");
  size_t n = arguments.number(), mask_side = arguments.number(), pitch = n + mask_side - 1;
  unsigned *in = on_device(std::vector<unsigned>(pitch * pitch, 1));
  float *mask = on_device(std::vector<float>(mask_side * mask_side, 1));
  int *out = allocate<int>(n * n);
  double time = warm_microseconds([&] { convolve<<<groups_for(n * n, 64), 64>>>(out, in, mask, n, mask_side); });
  for (int value : download(out, n * n)) require(value == mask_side * mask_side, "a window's sum is wrong");
  report(time);
}
