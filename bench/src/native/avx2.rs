//! The kernels in AVX2 and FMA intrinsics.

use std::arch::x86_64::*;
use std::array;

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};

use super::{Chunk, Function};

pub const KERNELS: &[(&str, Function)] = &[
    ("saxpy", saxpy),
    ("sgemm", sgemm),
    ("nbody", nbody),
    ("mandelbrot", mandelbrot),
    ("histogram", histogram),
    ("reduction", reduction),
];

fn input_and_output<I: Pod, O: Pod>(buffers: &mut [Vec<Chunk>]) -> (&[I], &mut [O]) {
    let [input, output] = buffers else { panic!("the kernel has two buffers") };
    (cast_slice(input), cast_slice_mut(output))
}

#[target_feature(enable = "avx2,fma")]
fn saxpy(buffers: &mut [Vec<Chunk>], scalars: &[u32]) {
    let (a, (x, y)) = (_mm256_set1_ps(f32::from_bits(scalars[0])), input_and_output(buffers));
    for (x, y) in x.iter().zip(y) {
        *y = _mm256_fmadd_ps(a, *x, *y);
    }
}

/// Keeps 4 x 16 sums in registers, and packs each 16 columns of `b` so that they stay in the L1 cache.
#[target_feature(enable = "avx2,fma")]
fn sgemm(buffers: &mut [Vec<Chunk>], scalars: &[u32]) {
    let ([a, b, c], n) = (buffers, scalars[0] as usize) else { panic!("the kernel has three buffers") };
    let (a, b, c): (&[f32], &[[__m256; 2]], &mut [[__m256; 2]]) = (cast_slice(a), cast_slice(b), cast_slice_mut(c));
    let panels = n / 16;
    for panel in 0..panels {
        let packed = Vec::from_iter((0..n).map(|k| b[k * panels + panel]));
        for top in (0..n).step_by(4) {
            let rows: [&[f32]; 4] = array::from_fn(|row| &a[(top + row) * n..][..packed.len()]);
            let mut sums = [[_mm256_setzero_ps(); 2]; 4];
            for (k, [left, right]) in packed.iter().enumerate() {
                for (row, sum) in rows.iter().zip(&mut sums) {
                    let factor = _mm256_set1_ps(row[k]);
                    *sum = [_mm256_fmadd_ps(factor, *left, sum[0]), _mm256_fmadd_ps(factor, *right, sum[1])];
                }
            }
            (top..).zip(sums).for_each(|(row, sum)| c[row * panels + panel] = sum);
        }
    }
}

/// Eight bodies at a time, with the host's estimate of the reciprocal root and one step of Newton's method.
#[target_feature(enable = "avx2,fma")]
fn nbody(buffers: &mut [Vec<Chunk>], _: &[u32]) {
    let (bodies, accelerations) = input_and_output::<[f32; 4], [[f32; 4]; 8]>(buffers);
    for (ours, accelerations) in bodies.as_chunks::<8>().0.iter().zip(accelerations) {
        let me: [__m256; 3] = array::from_fn(|axis| cast(ours.map(|body| body[axis])));
        let mut total = [_mm256_setzero_ps(); 3];
        for other in bodies {
            let (mut d, mut square) = (me, _mm256_set1_ps(0.01));
            for axis in 0..3 {
                d[axis] = _mm256_sub_ps(_mm256_set1_ps(other[axis]), me[axis]);
                square = _mm256_fmadd_ps(d[axis], d[axis], square);
            }
            // The step is taken on the cube: r^3 (2.5 - 1.5 x r^2).
            let r = _mm256_rsqrt_ps(square);
            let r2 = _mm256_mul_ps(r, r);
            let correction = _mm256_fmadd_ps(_mm256_mul_ps(square, r2), _mm256_set1_ps(-1.5), _mm256_set1_ps(2.5));
            let pull = _mm256_mul_ps(_mm256_mul_ps(_mm256_mul_ps(r, _mm256_set1_ps(other[3])), r2), correction);
            for axis in 0..3 {
                total[axis] = _mm256_fmadd_ps(d[axis], pull, total[axis]);
            }
        }
        let [x, y, z]: [[f32; 8]; 3] = cast(total);
        *accelerations = array::from_fn(|lane| [x[lane], y[lane], z[lane], 0.0]);
    }
}

/// Four rows of eight points at a time, to hide the latency of each step. It fuses what the OpenCL compilers fuse.
#[target_feature(enable = "avx2,fma")]
fn mandelbrot(buffers: &mut [Vec<Chunk>], scalars: &[u32]) {
    const ROWS: usize = 4;
    let (width, pixel, max_steps) = (scalars[0] as usize, f32::from_bits(scalars[1]), scalars[2]);
    let steps: &mut [__m256i] = cast_slice_mut(&mut buffers[0]);
    for (top, left) in (0..width).step_by(ROWS).flat_map(|top| (0..width).step_by(8).map(move |left| (top, left))) {
        let cx: __m256 = cast(array::from_fn::<_, 8, _>(|lane| ((left + lane) as f32).mul_add(pixel, -2.0)));
        let cy: [_; ROWS] = array::from_fn(|row| _mm256_set1_ps(((top + row) as f32).mul_add(pixel, -1.5)));
        let (mut points, mut counts) = ([[_mm256_setzero_ps(); 2]; ROWS], [_mm256_setzero_si256(); ROWS]);
        for _ in 0..max_steps {
            let mut any = _mm256_setzero_ps();
            for row in 0..ROWS {
                let [x, y] = points[row];
                let y2 = _mm256_mul_ps(y, y);
                // A point that has escaped never comes back, so it needs no mask.
                let inside = _mm256_cmp_ps::<_CMP_LE_OQ>(_mm256_fmadd_ps(x, x, y2), _mm256_set1_ps(4.0));
                counts[row] = _mm256_sub_epi32(counts[row], _mm256_castps_si256(inside));
                any = _mm256_or_ps(any, inside);
                let next_x = _mm256_add_ps(_mm256_fmsub_ps(x, x, y2), cx);
                points[row] = [next_x, _mm256_fmadd_ps(_mm256_add_ps(x, x), y, cy[row])];
            }
            if _mm256_movemask_ps(any) == 0 {
                break;
            }
        }
        (top..).zip(counts).for_each(|(row, counts)| steps[(row * width + left) / 8] = counts);
    }
}

/// AVX2 cannot scatter. Four tables keep equal neighbours from waiting for each other.
fn histogram(buffers: &mut [Vec<Chunk>], _: &[u32]) {
    let (values, counts) = input_and_output::<[u32; 4], u32>(buffers);
    let mut tables = [[0u32; 256]; 4];
    for values in values {
        tables.iter_mut().zip(values).for_each(|(table, value)| table[*value as usize % 256] += 1);
    }
    (0..256).for_each(|bin| counts[bin] += tables.iter().map(|table| table[bin]).sum::<u32>());
}

/// The kernel's own tree, so the sums have the same bits.
#[target_feature(enable = "avx2,fma")]
fn reduction(buffers: &mut [Vec<Chunk>], _: &[u32]) {
    let (values, sums) = input_and_output::<[__m256; 32], f32>(buffers);
    for (group, sum) in values.iter().zip(sums) {
        let by_128 = |i: usize| _mm256_add_ps(group[i], group[i + 16]);
        let by_64 = |i| _mm256_add_ps(by_128(i), by_128(i + 8));
        let by_32 = |i| _mm256_add_ps(by_64(i), by_64(i + 4));
        let by_16 = |i| _mm256_add_ps(by_32(i), by_32(i + 2));
        let [low, high]: [__m128; 2] = cast(_mm256_add_ps(by_16(0), by_16(1)));
        let [a, b, c, d]: [f32; 4] = cast(_mm_add_ps(low, high));
        *sum = (a + c) + (b + d);
    }
}
