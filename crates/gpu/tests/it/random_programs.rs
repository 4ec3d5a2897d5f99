//! Random C++ functions give the same bits on the device as on the host.

use std::env;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use wavetank_gpu::{Allocation, Auditor, CheckOptions, Checker, Engine, Finding, Host, Kind, Options};
use wavetank_machine::Machine;
use wavetank_object::CodeObject;
use wavetank_testkit::random_cpp::{self, FLAGS, Function, GROUPS, ITEMS, RESULT_BYTES, WORK_ITEMS};

use crate::rig::{Kernel, Rig};

const LEVELS: [&str; 4] = ["-O0", "-O1", "-O2", "-O3"];
const TARGETS: [&str; 4] = ["gfx908", "gfx90a", "gfx942", "gfx950"];
const QUICK_SEEDS: &str = "0..256";
const FUNCTIONS_IN_A_FILE: usize = 80;
/// For kernels that call through a pointer, whose descriptors cannot say how much they need.
const STACK_BYTES: u32 = 8192;

/// Seeds whose assembly from clang 22 does not do what the source says. They change with the generator.
const MISCOMPILED: &[(&[u64], &str)] = &[
    (&[378], "`min(-x, x) + 0` in f16 becomes `-|x|`, which is -0 for a zero"),
    (&[970, 3466], "the trailing zeros of a reversed u16 are counted as the leading zeros of a u32"),
    (&[1390], "`x < 0 ? x : 0` becomes `v_min_f64`, which keeps -0"),
    (&[2186, 3950, 4587], "a product narrowed to f16 becomes `v_fma_mixlo_f16` with +0 added, which loses -0"),
    (&[4439], "one path through a switch leaves half of an i128 unset"),
    (&[4563, 4669], "a store to an array of two selects both elements with the same condition"),
];

/// A seed decides its function's level and target, so a failure can be repeated alone.
fn setting(seed: u64) -> (&'static str, &'static str) {
    (LEVELS[seed as usize % 4], TARGETS[seed as usize / 4 % 4])
}

fn seeds() -> std::ops::Range<u64> {
    let text = env::var("WAVETANK_RANDOM_SEEDS").unwrap_or_else(|_| QUICK_SEEDS.to_owned());
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    range.filter(|range| !range.is_empty()).expect("WAVETANK_RANDOM_SEEDS is a range such as 0..5000")
}

/// A code object of many kernels, each of which takes an input and an output buffer.
pub struct Kernels<'a> {
    rig: &'a Rig,
    loaded: Kernel,
    all: Vec<wavetank_object::Kernel>,
}

impl<'a> Kernels<'a> {
    pub fn load(rig: &'a Rig, elf: &[u8]) -> Self {
        Self { rig, loaded: rig.load(elf), all: CodeObject::parse(elf).unwrap().kernels().unwrap() }
    }

    /// The output, or the report of a fault.
    pub fn run(&mut self, name: &str, grid: (u32, u16), input: &[u8], output_bytes: usize) -> Result<Vec<u8>, String> {
        let kernel = self.all.iter().find(|kernel| kernel.name == name).expect("the kernel was compiled");
        self.loaded.object = self.loaded.image.address() + kernel.descriptor_address;
        self.loaded.descriptor = kernel.descriptor;
        let buffers = [input.len(), output_bytes].map(|len| Allocation::new(&self.rig.device, len as u64).unwrap());
        buffers[0].write(0, input).unwrap();
        let mut launch = self.rig.launch(&self.loaded, grid.0, grid.1, &buffers.each_ref().map(Allocation::address));
        // Code that keeps private arrays in LDS reads the workgroup's size from the dispatch packet.
        let packet = self.rig.buffer(&[0, 1 << 16 | u32::from(grid.1), 1, launch.dispatch.grid[0], 1, 1]);
        launch.dispatch.packet = packet.address();
        if kernel.descriptor.uses_dynamic_stack() {
            launch.dispatch.private_segment_size += STACK_BYTES;
        }
        self.rig.finish(&launch).map_err(|failure| failure.to_string())?;
        let mut output = vec![0; output_bytes];
        buffers[1].read(0, &mut output).unwrap();
        Ok(output)
    }
}

fn compare(found: &[u8], expected: &[u8]) -> Result<(), String> {
    if found == expected {
        return Ok(());
    }
    let words = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect::<Vec<_>>();
    let (found, expected) = (words(found), words(expected));
    let wrong: Vec<usize> = (0..found.len()).filter(|&index| found[index] != expected[index]).collect();
    let (first, count) = (wrong[0], wrong.len());
    let place = format!("out[{} + {}]", first - first % WORK_ITEMS, first % WORK_ITEMS);
    Err(format!("{place} is {:#x}, but {:#x} on the host ({count} words differ)", found[first], expected[first]))
}

/// The functions have no undefined behaviour, so the checker should be silent.
#[derive(Default)]
struct Findings(Mutex<Vec<Finding>>);

impl Auditor for Findings {
    fn wants(&self, _: &str) -> bool {
        true
    }

    fn hear(&self, finding: Finding) {
        self.0.lock().unwrap().push(finding);
    }
}

fn rigs(target: &str, findings: &Arc<Findings>) -> Option<Vec<(&'static str, Rig)>> {
    let rig = |options| Rig::with(Machine::load(target).unwrap().0, options);
    let on =
        |host: Host| Some((host.name(), rig(Options { host, engine: Engine::Interpreter, ..Options::default() })?));
    let kinds = Kind::all().filter(|&kind| kind != Kind::Nan).collect();
    let checker = Some(Arc::new(Checker::new(CheckOptions { kinds, patience: Duration::from_secs(60) })));
    let checked = rig(Options { checker, ..Options::default() })?;
    checked.device.set_auditor(findings.clone());
    let compiled = rig(Options { engine: Engine::Eager, ..Options::default() })?;
    Some(vec![on(Host::detect())?, ("compiled", compiled), on(Host::PORTABLE)?, ("checked", checked)])
}

/// A report for each function that goes wrong on one of the rigs.
fn check_file(rigs: &[(&str, Rig)], findings: &Findings, level: &str, functions: &[Function]) -> Vec<String> {
    let (clang, target) = (rigs[0].1.clang, rigs[0].1.processor());
    let expected = random_cpp::host_results(clang, functions);
    assert_eq!(expected.len(), functions.len() * RESULT_BYTES);
    let elf = clang.compile_bare_hip(&random_cpp::file(functions), target, &[&FLAGS[..], &[level]].concat());
    let inputs = random_cpp::inputs();
    let mut loaded: Vec<_> = rigs.iter().map(|(host, rig)| (host, Kernels::load(rig, &elf))).collect();
    let check = |(function, expected): (&Function, &[u8])| {
        let Function { seed, name, source } = function;
        let problems = loaded.iter_mut().filter_map(|(host, kernels)| {
            let found = kernels.run(name, (GROUPS, ITEMS), &inputs, RESULT_BYTES);
            found.and_then(|found| compare(&found, expected)).err().map(|problem| format!("{host}: {problem}\n"))
        });
        let mut problems: String = problems.collect();
        problems.extend(findings.0.lock().unwrap().drain(..).map(|finding| format!("{finding:?}\n")));
        if problems.is_empty() {
            return None;
        }
        if let Some((_, reason)) = MISCOMPILED.iter().find(|(known, _)| known.contains(seed)) {
            println!("seed {seed} is miscompiled: {reason}");
            return None;
        }
        let path = format!("{}/{name}.hip", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&path, random_cpp::file(std::slice::from_ref(function))).unwrap();
        Some(format!("seed {seed}, {name}, {target} {level}, saved as {path}\n{problems}{source}"))
    };
    functions.iter().zip(expected.chunks(RESULT_BYTES)).filter_map(check).collect()
}

#[test]
fn random_functions_agree_with_the_host() {
    let mut failures = Vec::new();
    for target in TARGETS {
        let findings = Arc::default();
        let Some(rigs) = rigs(target, &findings) else { return };
        for level in LEVELS {
            let functions: Vec<_> =
                seeds().filter(|&seed| setting(seed) == (level, target)).map(Function::new).collect();
            let before = failures.len();
            let files = functions.chunks(FUNCTIONS_IN_A_FILE);
            failures.extend(files.flat_map(|file| check_file(&rigs, &findings, level, file)));
            failures[before..].iter().for_each(|failure| println!("{failure}"));
            println!("{target} {level}: {} functions, {} wrong", functions.len(), failures.len() - before);
        }
    }
    assert!(failures.is_empty(), "{} functions differ from the host", failures.len());
}
