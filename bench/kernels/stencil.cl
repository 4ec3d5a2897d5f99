#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// One step of the heat equation on a square grid, whose border is left alone.
kernel void stencil(global const double *before, global double *after, uint side) {
  uint x = get_global_id(0), y = get_global_id(1);
  uint i = y * side + x;
  if (x > 0 && y > 0 && x < side - 1 && y < side - 1)
    after[i] = 0.6 * before[i] + 0.1 * (before[i - 1] + before[i + 1] + before[i - side] + before[i + side]);
}
