// y = Ax, with A in compressed sparse rows and a work-item for each row.
kernel void spmv(global const uint *row_starts, global const uint *columns, global const float *values,
                 global const float *x, global float *y, uint rows) {
  uint row = get_global_id(0);
  if (row >= rows) return;
  float sum = 0;
  for (uint i = row_starts[row]; i < row_starts[row + 1]; i++) sum += values[i] * x[columns[i]];
  y[row] = sum;
}
