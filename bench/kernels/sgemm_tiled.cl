#define GROUP 16
#define WORK 4
#define TILE (GROUP * WORK)
#define DEPTH 16

// A workgroup computes TILE x TILE elements, and each work-item keeps WORK x WORK of them in registers.
// Square row-major matrices; n is a multiple of TILE.
kernel void sgemm_tiled(global const float *a, global const float *b, global float *c, uint n) {
  local float a_tile[TILE][DEPTH], b_tile[DEPTH][TILE];
  uint x = get_local_id(0), y = get_local_id(1);
  uint left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;

  float sums[WORK][WORK] = {0};
  for (uint start = 0; start < n; start += DEPTH) {
#pragma unroll
    for (uint i = 0; i < WORK; i++) {
      a_tile[y + i * GROUP][x] = a[(top + y + i * GROUP) * n + start + x];
      b_tile[y][x + i * GROUP] = b[(start + y) * n + left + x + i * GROUP];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint k = 0; k < DEPTH; k++) {
#pragma unroll
      for (uint i = 0; i < WORK; i++) {
#pragma unroll
        for (uint j = 0; j < WORK; j++) sums[i][j] += a_tile[y + i * GROUP][k] * b_tile[k][x + j * GROUP];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#pragma unroll
  for (uint i = 0; i < WORK; i++) {
#pragma unroll
    for (uint j = 0; j < WORK; j++) c[(top + y + i * GROUP) * n + left + x + j * GROUP] = sums[i][j];
  }
}
