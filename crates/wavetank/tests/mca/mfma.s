# A FileCheck test, which both commands must pass with these flags:
# -mtriple=amdgcn -mcpu=gfx90a --timeline --iterations=1 --timeline-max-cycles=0

v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
v_mfma_f64_4x4x4f64 v[0:1], v[0:1], v[2:3], v[0:1]
v_mfma_f64_16x16x4f64 a[0:7], v[0:1], v[2:3], a[0:7]
v_mfma_f64_16x16x4f64 v[0:7], v[0:1], v[2:3], v[0:7]

# CHECK:      Iterations: 1
# CHECK-NEXT: Instructions: 4

# CHECK:      [6]: HasSideEffects (U)
# CHECK:      [1] [2] [3] [4] [5] [6] Instructions:
# CHECK-NEXT: 1 8  4.00 U v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
# CHECK-NEXT: 1 8  4.00 U v_mfma_f64_4x4x4f64 v[0:1], v[0:1], v[2:3], v[0:1]
# CHECK-NEXT: 1 12 8.00 U v_mfma_f64_16x16x4f64 a[0:7], v[0:1], v[2:3], a[0:7]
# CHECK-NEXT: 1 12 8.00 U v_mfma_f64_16x16x4f64 v[0:7], v[0:1], v[2:3], v[0:7]

# CHECK:      [4] - HWVALU
# CHECK:      [6] - HWXDL

# CHECK:      Resource pressure by instruction:
# CHECK-NEXT: [0] [1] [2] [3] [4] [5] [6] Instructions:
# CHECK-NEXT: - - - - 4.00 - - v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
# CHECK-NEXT: - - - - 4.00 - - v_mfma_f64_4x4x4f64 v[0:1], v[0:1], v[2:3], v[0:1]
# CHECK-NEXT: - - - - 8.00 - - v_mfma_f64_16x16x4f64 a[0:7], v[0:1], v[2:3], a[0:7]
# CHECK-NEXT: - - - - 8.00 - - v_mfma_f64_16x16x4f64 v[0:7], v[0:1], v[2:3], v[0:7]

# CHECK:      Timeline view:
# CHECK:      [0,0] DeeeE{{[ .]*}} v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
# CHECK:      [0,3] {{[ .]*}}DeeeeeeeE v_mfma_f64_16x16x4f64 v[0:7], v[0:1], v[2:3], v[0:7]
