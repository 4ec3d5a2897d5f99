//! llvm-mca's flags.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, ValueEnum};
use wavetank_mca::{BadLines, TimelineLimits, Views};

const DEFAULT_ITERATIONS: u32 = 100;
const DEFAULT_TIMELINE_ITERATIONS: u32 = 10;

/// These may only be turned off.
const UNSUPPORTED_SWITCHES: [&str; 11] = [
    "all-stats",
    "all-views",
    "bottleneck-analysis",
    "disable-cb",
    "disable-im",
    "dispatch-stats",
    "print-imm-hex",
    "register-file-stats",
    "retire-stats",
    "scheduler-stats",
    "show-barriers",
];
const UNSUPPORTED_OPTIONS: [&str; 7] =
    ["call-latency", "dispatch", "lqueue", "noalias", "output-asm-variant", "register-file-size", "squeue"];

/// Predict the throughput of assembly as llvm-mca does, or find what bounds a kernel's loops
///
/// Flags take one dash or two, and a switch can be turned off with `=false`. LLVM's model counts one wave's issue
/// slots, of 4 clocks each, and knows no caches. For a kernel's time, use `wavetank profile`.
#[derive(clap::Args)]
#[command(args_override_self = true, mut_args = as_switch)]
pub struct Args {
    /// Assembly, or a code object, bundle or HIP executable; `-` is stdin
    #[arg(default_value = "-")]
    pub file: PathBuf,
    /// In compiled code, report on this kernel or function alone
    #[arg(short, long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// The processor [default: the file's own, or else the default GPU's]
    #[arg(long, value_name = "NAME")]
    pub mcpu: Option<String>,
    /// Any amdgcn triple
    #[arg(long, value_name = "TRIPLE", default_value = "amdgcn-amd-amdhsa", value_parser = triple)]
    pub mtriple: String,
    /// The architecture
    #[arg(long, value_name = "ARCH", value_parser = ["amdgcn"])]
    march: Option<String>,
    /// xnack or sramecc after + or -, and +wavefrontsize64; none changes the model
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', allow_hyphen_values = true, value_parser = feature)]
    pub mattr: Vec<String>,
    /// How often to run each region; 0 is the default
    #[arg(long, value_name = "N", default_value_t = DEFAULT_ITERATIONS)]
    iterations: u32,
    /// Print the summary (on by default)
    #[arg(long, default_value_t = true)]
    summary_view: bool,
    /// Print each instruction's micro-ops, latency and throughput (on by default)
    #[arg(long, default_value_t = true)]
    instruction_info: bool,
    /// Add each instruction's bytes to that
    #[arg(long)]
    show_encoding: bool,
    /// Print the pressure on each resource (on by default)
    #[arg(long, default_value_t = true)]
    resource_pressure: bool,
    /// Print the timeline and the average waits
    #[arg(long)]
    timeline: bool,
    /// The cycles that the timeline shows; 0 is all
    #[arg(long, value_name = "N", default_value_t = 80)]
    timeline_max_cycles: u32,
    /// The iterations that the timeline shows; 0 is the default
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TIMELINE_ITERATIONS)]
    timeline_max_iterations: u32,
    /// Run nothing, and print only the instructions' figures and pressure
    #[arg(long, value_name = "KIND", num_args = 0..=1, require_equals = true, default_missing_value = "normal")]
    instruction_tables: Option<Tables>,
    /// Warn of lines that are no instruction of the target, and go on without them
    #[arg(long, value_name = "KIND", default_value = "none")]
    skip_unsupported_instructions: Skip,
    /// Print JSON in place of text
    #[arg(long)]
    pub json: bool,
    /// Write to this file; `-` is stdout
    #[arg(short, long, alias = "o", value_name = "FILE", default_value = "-")]
    pub output: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Tables {
    None,
    Normal,
}

#[derive(Clone, Copy, ValueEnum)]
enum Skip {
    None,
    LackSched,
    ParseFailure,
    Any,
}

fn as_switch(argument: Arg) -> Arg {
    if !matches!(argument.get_action(), ArgAction::SetTrue) {
        return argument;
    }
    let default = if argument.get_default_values().iter().any(|value| value == "true") { "true" } else { "false" };
    let switch = argument.action(ArgAction::Set).value_parser(BoolishValueParser::new()).value_name("BOOL");
    let switch = switch.num_args(0..=1).require_equals(true).default_missing_value("true").default_value(default);
    switch.hide_default_value(true).hide_possible_values(true)
}

fn triple(text: &str) -> Result<String> {
    ensure!(text.split('-').next() == Some("amdgcn") || text.starts_with("amdgpu9"), "only amdgcn is supported");
    Ok(text.into())
}

fn feature(text: &str) -> Result<String> {
    let known = ["+xnack", "-xnack", "+sramecc", "-sramecc", "+wavefrontsize64", "-wavefrontsize32"];
    ensure!(known.contains(&text), "only these features are supported: {}", known.join(", "));
    Ok(text.into())
}

impl Args {
    pub fn views(&self) -> Views {
        let or = |given, default| if given == 0 { default } else { given };
        let runs = self.instruction_tables != Some(Tables::Normal);
        Views {
            iterations: or(self.iterations, DEFAULT_ITERATIONS),
            summary: self.summary_view && runs,
            instruction_info: self.instruction_info,
            encodings: self.show_encoding,
            resource_pressure: self.resource_pressure,
            timeline: (self.timeline && runs).then(|| TimelineLimits {
                iterations: or(self.timeline_max_iterations, DEFAULT_TIMELINE_ITERATIONS),
                cycles: (self.timeline_max_cycles > 0).then_some(self.timeline_max_cycles),
            }),
        }
    }

    /// Every instruction that we know has a schedule, so none is skipped for lack of one.
    pub fn bad_lines(&self) -> BadLines {
        match self.skip_unsupported_instructions {
            Skip::None | Skip::LackSched => BadLines::Refuse,
            Skip::ParseFailure | Skip::Any => BadLines::Skip,
        }
    }
}

/// Respells a whole command line for clap, if it is one of `mca`.
pub fn respell(mut line: Vec<OsString>) -> Result<Vec<OsString>> {
    if line.get(1).is_none_or(|command| command != "mca") {
        return Ok(line);
    }
    let mut words = line.split_off(2).into_iter();
    while let Some(word) = words.next() {
        let flag = word.to_str().and_then(|word| word.strip_prefix("--").or(word.strip_prefix('-')));
        let flag = flag.unwrap_or_default();
        let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
        let is_off = ["false", "0"].iter().any(|no| no.eq_ignore_ascii_case(value));
        match name {
            _ if word == "--" => line.extend([word].into_iter().chain(words.by_ref())),
            "" | "h" | "k" => line.push(word),
            // Its value may start with a dash.
            "mattr" if name == flag => line.extend(["--mattr".into()].into_iter().chain(words.next())),
            "all-views" if is_off => {
                let views = ["summary-view", "instruction-info", "resource-pressure", "timeline"];
                line.extend(views.map(|view| format!("--{view}=false").into()));
            }
            _ if is_off && UNSUPPORTED_SWITCHES.contains(&name) => {}
            _ if UNSUPPORTED_SWITCHES.contains(&name) || UNSUPPORTED_OPTIONS.contains(&name) => {
                bail!("llvm-mca's --{name} is not supported; `wavetank mca --help` lists what is")
            }
            _ => line.push(format!("--{flag}").into()),
        }
    }
    Ok(line)
}
