//! Random C++ functions with no undefined behaviour, which give the same bits on the host and on the GPU.
//!
//! Each is a kernel `(const u64 *in, u64 *out)` for [`GROUPS`] workgroups of [`ITEMS`] work-items, to be compiled as
//! bare HIP with [`FLAGS`]. `in` holds [`inputs`], and `out` is [`RESULT_BYTES`] of zeros: a row for each result, with
//! a word for each work-item. A function's source and results depend on its seed alone.

mod expression;
mod statement;
mod types;

use fastrand::Rng;

use crate::{Clang, FloatFormat};

pub const GROUPS: u32 = 6;
/// A full wave and part of another.
pub const ITEMS: u16 = 72;
pub const WORK_ITEMS: usize = GROUPS as usize * ITEMS as usize;
const RESULTS: usize = 16;
pub const RESULT_BYTES: usize = 8 * RESULTS * WORK_ITEMS;
pub const FLAGS: [&str; 3] = ["-std=c++20", "-ffp-contract=off", "-w"];

/// The inputs are this many integers, and then as many numbers of each floating-point format.
const POOL: usize = 2048;

#[derive(Debug, Clone)]
pub struct Function {
    pub seed: u64,
    /// The kernel's symbol.
    pub name: String,
    /// The kernel with its own types and callees. [`file`] adds what they all share.
    pub source: String,
}

impl Function {
    pub fn new(seed: u64) -> Self {
        let name = format!("random_{seed}");
        Self { seed, source: statement::function(&name, Rng::with_seed(seed)), name }
    }
}

/// A whole source file.
pub fn file(functions: &[Function]) -> String {
    let sources: String = functions.iter().map(|function| function.source.as_str()).collect();
    let sizes = format!("GROUPS = {GROUPS}, ITEMS = {ITEMS}, RESULTS = {RESULTS}, INPUTS = {}", 4 * POOL);
    format!("constexpr unsigned {sizes};\n{}\n{sources}", include_str!("prelude.h"))
}

pub fn inputs() -> Vec<u8> {
    let mut rng = Rng::with_seed(0);
    let mut words: Vec<u64> = (0..POOL).map(|_| types::integer(&mut rng)).collect();
    for format in FloatFormat::ALL {
        words.extend((0..POOL).map(|_| format.sample(&mut rng)));
    }
    words.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// [`RESULT_BYTES`] for each function. Undefined behaviour, which would be the generator's fault, traps.
pub fn host_results(clang: Clang, functions: &[Function]) -> Vec<u8> {
    let names: Vec<&str> = functions.iter().map(|function| function.name.as_str()).collect();
    let table = format!("void (*functions[])(const u64 *, u64 *) = {{{}}};\n", names.join(", "));
    let traps = "-fsanitize=shift,signed-integer-overflow,integer-divide-by-zero,float-cast-overflow,bounds,builtin";
    let flags = [&FLAGS[..], &[traps, "-fsanitize-trap=all", "-fexcess-precision=16"]].concat();
    clang.compile_for_host(&(file(functions) + &table + include_str!("host_main.h")), &flags).run(&inputs())
}
