//! The host's side of each kernel in `demos/kernels.hip`: its inputs, and the result that it must give.

use fastrand::Rng;

pub struct Demo {
    pub name: &'static str,
    pub description: &'static str,
    pub prepare: fn(&mut Rng) -> Job,
}

pub struct Job {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub inputs: Vec<Input>,
    /// What the result buffer must hold, bit for bit.
    pub expected: Vec<u32>,
}

pub enum Input {
    Integer(u32),
    Float(f32),
    Buffer(Vec<u32>),
    /// The buffer that is checked, as it starts.
    Result(Vec<u32>),
}

pub const DEMOS: [Demo; 5] = [
    Demo { name: "saxpy", description: "y = a x + y over a million floats", prepare: saxpy },
    Demo { name: "matmul", description: "256 x 256 matrices, tiled in LDS", prepare: matmul },
    Demo { name: "reduce", description: "a sum with cross-lane operations", prepare: reduce },
    Demo { name: "histogram", description: "4 MiB counted with atomics", prepare: histogram },
    Demo { name: "mandelbrot", description: "512 x 512 divergent loops", prepare: mandelbrot },
];

fn floats(random: &mut Rng, count: u32) -> Vec<f32> {
    (0..count).map(|_| random.f32() - 0.5).collect()
}

fn words(random: &mut Rng, count: u32) -> Vec<u32> {
    (0..count).map(|_| random.u32(..)).collect()
}

fn bits(values: Vec<f32>) -> Vec<u32> {
    values.into_iter().map(f32::to_bits).collect()
}

fn saxpy(random: &mut Rng) -> Job {
    let (n, a) = (1_000_000, 2.5_f32);
    let (x, y) = (floats(random, n), floats(random, n));
    let expected = bits(x.iter().zip(&y).map(|(&x, &y)| a.mul_add(x, y)).collect());
    let inputs = vec![Input::Float(a), Input::Buffer(bits(x)), Input::Result(bits(y)), Input::Integer(n)];
    Job { grid: [n.div_ceil(256), 1, 1], block: [256, 1, 1], inputs, expected }
}

fn matmul(random: &mut Rng) -> Job {
    let n = 256;
    let (a, b, size) = (floats(random, n * n), floats(random, n * n), n as usize);
    let mut c = vec![0.0; size * size];
    for (a_row, c_row) in a.chunks(size).zip(c.chunks_mut(size)) {
        for (a, b_row) in a_row.iter().zip(b.chunks(size)) {
            c_row.iter_mut().zip(b_row).for_each(|(c, &b)| *c = a.mul_add(b, *c));
        }
    }
    let inputs =
        vec![Input::Buffer(bits(a)), Input::Buffer(bits(b)), Input::Result(vec![0; c.len()]), Input::Integer(n)];
    Job { grid: [n / 16, n / 16, 1], block: [16, 16, 1], inputs, expected: bits(c) }
}

fn reduce(random: &mut Rng) -> Job {
    let n = 1_000_000;
    let values = words(random, n);
    let expected = vec![values.iter().copied().fold(0, u32::wrapping_add)];
    let inputs = vec![Input::Buffer(values), Input::Result(vec![0]), Input::Integer(n)];
    Job { grid: [304, 1, 1], block: [256, 1, 1], inputs, expected }
}

fn histogram(random: &mut Rng) -> Job {
    let n = 4 << 20;
    let data = words(random, n / 4);
    let mut expected = vec![0; 256];
    data.iter().flat_map(|word| word.to_le_bytes()).for_each(|byte| expected[usize::from(byte)] += 1);
    let inputs = vec![Input::Buffer(data), Input::Result(vec![0; 256]), Input::Integer(n)];
    Job { grid: [304, 1, 1], block: [256, 1, 1], inputs, expected }
}

fn mandelbrot(_: &mut Rng) -> Job {
    let (n, limit) = (512, 100);
    let pixel_size = 3.0 / n as f32;
    let steps = |pixel: u32| {
        let (c_real, c_imaginary) = ((pixel % n) as f32 * pixel_size - 2.0, (pixel / n) as f32 * pixel_size - 1.5);
        let (mut real, mut imaginary, mut step) = (0.0_f32, 0.0_f32, 0);
        while step < limit && real * real + imaginary * imaginary <= 4.0 {
            (real, imaginary) = (real * real - imaginary * imaginary + c_real, 2.0 * real * imaginary + c_imaginary);
            step += 1;
        }
        step
    };
    let expected: Vec<_> = (0..n * n).map(steps).collect();
    let inputs = vec![
        Input::Result(vec![0; expected.len()]),
        Input::Integer(n),
        Input::Float(pixel_size),
        Input::Integer(limit),
    ];
    Job { grid: [n / 16, n / 16, 1], block: [16, 16, 1], inputs, expected }
}
