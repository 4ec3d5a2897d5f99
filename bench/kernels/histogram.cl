#define BINS 256

// A workgroup has one work-item for each bin.
kernel void histogram(global const uint *values, global uint *counts, uint n) {
  local uint group_counts[BINS];
  uint bin = get_local_id(0);
  group_counts[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&group_counts[values[i] % BINS]);
  barrier(CLK_LOCAL_MEM_FENCE);

  atomic_add(&counts[bin], group_counts[bin]);
}
