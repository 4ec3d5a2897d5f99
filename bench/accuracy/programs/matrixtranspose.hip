#include "common.h"

// Each workgroup turns a 64 by 64 tile, and each thread 4 by 4 values of it.
__global__ void transpose(float4 *__restrict__ out, const float4 *__restrict__ in, unsigned n) {
  extern __shared__ float4 tile[];
  unsigned x = threadIdx.x, y = threadIdx.y, pitch = n / 4;
  unsigned tile_row = blockIdx.x, tile_column = (blockIdx.x + blockIdx.y) % (n / 64);
  for (unsigned r = 0; r < 4; r++)
    tile[64 * y + 16 * r + x] = in[(64 * tile_row + 4 * y + r) * pitch + 16 * tile_column + x];
  __syncthreads();
  float4 a = tile[64 * x + y], b = tile[64 * x + 16 + y], c = tile[64 * x + 32 + y], d = tile[64 * x + 48 + y];
  unsigned corner = (64 * tile_column + 4 * y) * pitch + 16 * tile_row + x;
  out[corner] = make_float4(a.x, b.x, c.x, d.x);
  out[corner + pitch] = make_float4(a.y, b.y, c.y, d.y);
  out[corner + 2 * pitch] = make_float4(a.z, b.z, c.z, d.z);
  out[corner + 3 * pitch] = make_float4(a.w, b.w, c.w, d.w);
}

int main(int, char **argv) {
  size_t n = Arguments(argv, "usage: matrixtranspose SIDE; prints microseconds").number();
  float *in = on_device(tabulate<float>(n * n, [](size_t i) { return i; }));
  float *out = allocate<float>(n * n);
  double time = warm_microseconds(
      [&] { transpose<<<dim3(n / 64, n / 64), dim3(16, 16), 16384>>>((float4 *)out, (float4 *)in, n); });
  auto result = download(out, n * n);
  for (size_t row = 0; row < n; row++)
    for (size_t column = 0; column < n; column++)
      require(result[row * n + column] == float(column * n + row), "the result is not the transpose");
  report(time);
}
