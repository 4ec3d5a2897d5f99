// The square from -2 - 1.5i, with `pixel` between neighbouring points.
kernel void mandelbrot(global uint *steps, uint width, float pixel, uint max_steps) {
  uint column = get_global_id(0), row = get_global_id(1);
  float cx = column * pixel - 2.0f, cy = row * pixel - 1.5f;

  float x = 0, y = 0;
  uint step = 0;
  for (; step < max_steps && x * x + y * y <= 4.0f; step++) {
    float next_x = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next_x;
  }
  steps[row * width + column] = step;
}
