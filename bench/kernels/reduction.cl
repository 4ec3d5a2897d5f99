#define GROUP 256

kernel void reduction(global const float *values, global float *group_sums) {
  local float sums[GROUP];
  uint t = get_local_id(0);
  sums[t] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint distance = GROUP / 2; distance > 0; distance /= 2) {
    if (t < distance) sums[t] += sums[t + distance];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) group_sums[get_group_id(0)] = sums[0];
}
