// Next to no work, and four bytes of buffer whatever the grid, so all that is measured is overhead.
kernel void count_groups(global uint *count) {
  if (get_local_id(0) == 0) atomic_inc(count);
}
