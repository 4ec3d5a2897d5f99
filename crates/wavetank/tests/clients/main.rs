//! Runs software that other people wrote for ROCm, unmodified, under `wavetank run`.
