#define TILE 16

// Square row-major matrices; n is a multiple of TILE.
kernel void sgemm(global const float *a, global const float *b, global float *c, uint n) {
  local float a_tile[TILE][TILE], b_tile[TILE][TILE];
  uint x = get_local_id(0), y = get_local_id(1);
  uint column = get_global_id(0), row = get_global_id(1);

  float sum = 0;
  for (uint start = 0; start < n; start += TILE) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    // Without this, PoCL is several times slower.
#pragma unroll
    for (uint i = 0; i < TILE; i++) sum += a_tile[y][i] * b_tile[i][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
