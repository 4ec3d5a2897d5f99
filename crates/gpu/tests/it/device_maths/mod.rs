//! The maths functions of AMD's device library keep to their documented bounds.

mod arguments;
mod functions;
mod shortfalls;

use std::collections::BTreeSet;
use std::{env, fmt};

use fastrand::Rng;
use wavetank_testkit::{FloatFormat, HipKit};

use self::functions::Function;
use crate::random_programs::Kernels;
use crate::rig::Rig;

const QUICK_CASES: usize = 2048;

/// One function in one format.
struct Trial<'a> {
    index: usize,
    function: &'a Function,
    format: FloatFormat,
    bound: f64,
}

impl Trial<'_> {
    fn name(&self) -> String {
        format!("{}_f{}", self.function.name, self.format.bits)
    }

    fn kernel(&self) -> String {
        let bits = self.format.bits;
        let mut call = self.function.device.clone();
        while let Some((before, rest)) = call.split_once("F(") {
            call = format!("{before}__ocml_{}", rest.replacen(')', &format!("_f{bits}"), 1));
        }
        format!("KERNEL({}, f{bits}, u{bits}, ({call}))\n", self.name())
    }
}

/// A line of the judge's.
struct Tally<'a> {
    ulps: f64,
    cases: usize,
    worst: &'a str,
}

impl<'a> Tally<'a> {
    fn parse(line: &'a str) -> Self {
        let mut fields = line.splitn(3, ' ');
        let mut next = || fields.next().unwrap();
        Tally { ulps: next().parse().unwrap(), cases: next().parse().unwrap(), worst: next() }
    }
}

impl fmt::Display for Tally<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ulp in {} cases, {}", self.ulps, self.cases, self.worst)
    }
}

fn declarations(functions: &[Function]) -> String {
    let declaration = |function: &Function| {
        let (name, rest) = function.device.split_once("F(")?.1.split_once(')')?;
        let result =
            if name.starts_with("is") || ["fpclassify", "ilogb", "signbit"].contains(&name) { "int" } else { "T" };
        let mut parameters: Vec<&str> = match name {
            "nan" => vec!["U"],
            "scalb" => vec!["T", "T"],
            _ => function.arguments.names().iter().map(|name| if *name == "n" { "int" } else { "T" }).collect(),
        };
        parameters.extend(rest.contains("&part").then_some("private T *"));
        parameters.extend(rest.contains("&integer").then_some("private int *"));
        Some(format!("{result} __ocml_{name}_##T({});", parameters.join(", ")))
    };
    let all: BTreeSet<String> = functions.iter().filter_map(declaration).collect();
    format!("#define DECLARE(T, U) {}\n", all.into_iter().collect::<String>())
}

const KERNEL: &str = "
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half f16; typedef float f32; typedef double f64;
typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
DECLARE(f16, u16) DECLARE(f32, u32) DECLARE(f64, u64)
#define KERNEL(name, T, U, call) kernel void name(global const u64 *in, global u64 *out) { \\
    u32 id = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x(); \\
    in += 4 * id; \\
    T x = __builtin_astype((U)in[0], T), y = __builtin_astype((U)in[1], T), part; \\
    T z = __builtin_astype((U)in[2], T), w = __builtin_astype((U)in[3], T); \\
    int n = in[1], integer; \\
    out[id] = __builtin_astype((T)call, U); }
";

fn judge_source(functions: &[Function]) -> String {
    let row = |(index, function): (usize, &Function)| {
        let Function { name, domain, reference, .. } = function;
        format!("FUNCTION({index}, ({domain}), ({reference}), ({})) ", shortfalls::excuse(name))
    };
    format!(
        "#define FUNCTIONS {}\n{}",
        functions.iter().enumerate().map(row).collect::<String>(),
        include_str!("judge.h")
    )
}

/// Tries the functions that are `chosen` by their place in the table. A request for more cases tries them all.
fn check(target: &str, chosen: impl Fn(usize, &Function) -> bool) {
    let (Some(rig), Some(kit)) = (Rig::new(target), HipKit::find()) else { return };
    let asked = env::var("WAVETANK_MATHS_CASES").ok();
    let count = asked.as_ref().map_or(QUICK_CASES, |text| text.parse().expect("WAVETANK_MATHS_CASES is a number"));
    let functions = functions::all();
    let mut trials = Vec::new();
    for (index, function) in functions.iter().enumerate() {
        if asked.is_some() || chosen(index, function) {
            let formats = FloatFormat::ALL.into_iter().zip(function.bounds);
            trials.extend(formats.map(|(format, bound)| Trial { index, function, format, bound }));
        }
    }

    let source = declarations(&functions) + KERNEL + &trials.iter().map(Trial::kernel).collect::<String>();
    let elf = kit.compile_opencl(&source, target, &["-cl-fp32-correctly-rounded-divide-sqrt", "-cl-no-stdinc"]);
    let mut kernels = Kernels::load(&rig, &elf);
    let flags = ["-std=c++20", "-frounding-math", "-fexcess-precision=16", "-fno-builtin"];
    let judge = rig.clang.compile_for_host(&judge_source(&functions), &flags);

    let mut rng = Rng::with_seed(u64::from_str_radix(&target["gfx".len()..], 16).unwrap());
    let mut failures = Vec::new();
    for trial in trials {
        let mut cases = trial.function.arguments.cases(trial.format, count, &mut rng);
        cases.resize(cases.len().next_multiple_of(256), cases[0]);
        let (name, input) = (trial.name(), bytes(cases.as_flattened()));
        let results = kernels.run(&name, (cases.len() as u32 / 256, 256), &input, 8 * cases.len());
        let results = results.unwrap_or_else(|fault| panic!("{name}: {fault}"));
        let head = bytes(&[trial.index as u64, trial.format.bits.into(), cases.len() as u64]);
        let verdict = String::from_utf8(judge.run(&[head, input, results].concat())).unwrap();
        let [counted, excused] = [0, 1].map(|line| Tally::parse(verdict.lines().nth(line).unwrap()));
        assert!(counted.cases + excused.cases > cases.len() / 4, "{name}: too few cases are in the domain");

        let line = format!("{target} {name} (bound {}): {counted}", trial.bound);
        println!("{line}");
        if excused.cases > 0 {
            println!("{target} {name} (known shortfall): {excused}");
        }
        if counted.ulps > trial.bound {
            failures.push(line);
        }
    }
    assert!(failures.is_empty(), "beyond their bounds:\n{}", failures.join("\n"));
}

fn bytes(words: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(8 * words.len());
    words.iter().for_each(|word| bytes.extend_from_slice(&word.to_le_bytes()));
    bytes
}

/// Division, the square root, and one in nine of the rest.
fn sample(target: &str, phase: usize) {
    check(target, |index, function| index % 9 == phase || ["divide", "sqrt"].contains(&function.name.as_str()));
}

#[test]
fn every_function_on_gfx942() {
    check("gfx942", |_, _| true);
}

#[test]
fn a_sample_on_gfx908() {
    sample("gfx908", 0);
}

#[test]
fn a_sample_on_gfx90a() {
    sample("gfx90a", 3);
}

#[test]
fn a_sample_on_gfx950() {
    sample("gfx950", 6);
}
