//! `wavetank gpu show`.

use std::collections::BTreeMap;
use std::io::Write;

use serde_json::{Value, json};
use wavetank_machine::{Component, ComponentId, Kind, Link, Machine, Parameter, Port, Tree};

use super::{FORMAT_VERSION, bandwidth, size, summary, table};

pub fn text(out: &mut impl Write, machine: &Machine) -> std::io::Result<()> {
    writeln!(out, "{} ({}, {})", machine.name(), machine.architecture(), machine.target_id())?;
    if machine.isa().is_err() {
        writeln!(out, "wavetank can show this machine, but cannot execute {} code.", machine.processor().name)?;
    }
    writeln!(out)?;
    let mut rows = Vec::new();
    draw(machine, Tree::ROOT, 1, "", "", &mut rows);
    table(out, &rows)?;
    writeln!(out)?;
    table(out, &totals(machine))?;
    writeln!(out, "\nTiming parameters (cycles are the shader clock's)")?;
    let setting =
        |parameter: &Parameter| Some(format!("{}={}", parameter.key.strip_prefix("timing.")?, parameter.value));
    let settings: Vec<String> = machine.parameters().iter().filter_map(setting).collect();
    let (left, right) = settings.split_at(settings.len().div_ceil(2));
    let row = |(index, first): (usize, &String)| [format!("  {first}"), right.get(index).cloned().unwrap_or_default()];
    table(out, &Vec::from_iter(left.iter().enumerate().map(row)))
}

pub fn parameters(out: &mut impl Write, machine: &Machine) -> std::io::Result<()> {
    table(
        out,
        &Vec::from_iter(machine.parameters().into_iter().map(|parameter| [parameter.key, parameter.value.to_string()])),
    )
}

/// Adds a row for `id`, which stands for `copies` components of the GPU, and rows for each run of its children.
fn draw(machine: &Machine, id: ComponentId, copies: usize, branch: &str, indent: &str, rows: &mut Vec<[String; 4]>) {
    let tree = machine.tree();
    let component = &tree[id];
    let name = format!("{branch}{}", component.written_name);
    rows.push([name, component.kind.name().into(), format!("x{copies}"), details(machine, component)]);
    let mut runs = component.children.chunk_by(|&a, &b| tree[a].written_name == tree[b].written_name).peekable();
    while let Some(run) = runs.next() {
        let (branch, below) = if runs.peek().is_some() { ("├─ ", "│  ") } else { ("└─ ", "   ") };
        draw(machine, run[0], copies * run.len(), &format!("{indent}{branch}"), &format!("{indent}{below}"), rows);
    }
}

fn details(machine: &Machine, component: &Component) -> String {
    let device = machine.device();
    match (component.kind, component.compute_unit, component.hbm_stacks) {
        (_, Some(cu), _) => {
            format!("{} wave slots, {} VGPRs, {} LDS", cu.num_wf_slots, cu.vgprs_per_wf, kib(cu.lds_size_kb.into()))
        }
        (_, _, Some(stacks)) => format!("{stacks} HBM stacks"),
        (Kind::GpuMemory, ..) => size(device.local_mem_size),
        (Kind::L2Cache, ..) => kib(device.l2_size_kb.into()),
        _ => String::new(),
    }
}

fn kib(count: u64) -> String {
    size(count << 10)
}

fn wave_slots(machine: &Machine) -> u64 {
    let enabled = machine.enabled_compute_units().iter().filter_map(|&cu| machine.tree()[cu].compute_unit);
    enabled.map(|cu| u64::from(cu.num_wf_slots)).sum()
}

fn totals(machine: &Machine) -> Vec<[String; 2]> {
    let (device, tree) = (machine.device(), machine.tree());
    let compute_units = match (machine.compute_units(), tree.count(Kind::ComputeUnit)) {
        (told, built) if told == built => told.to_string(),
        (told, built) => format!("{told} (the tree has {built})"),
    };
    let l2 = kib(u64::from(device.l2_size_kb) * u64::from(machine.xcd_count()));
    let memory = format!("{} at {}", size(device.local_mem_size), bandwidth(machine));
    let gpus = machine.num_gpus();
    let rows = [
        ("GPUs", if gpus == 1 { "1".into() } else { format!("{gpus}, each with all that is shown") }),
        ("XCDs", machine.xcd_count().to_string()),
        ("Shader engines", tree.engines().len().to_string()),
        ("Compute units", compute_units),
        ("SIMDs", format!("{} at {} MHz", device.simd_count, device.max_engine_clk_fcompute)),
        ("Wave slots", format!("{} of {} lanes", wave_slots(machine), device.wave_front_size)),
        ("Caches", format!("{} of L1 in each CU, {l2} of L2 in all", kib(device.l1_size_kb.into()))),
        ("Memory", if machine.is_apu() { memory + ", shared with the CPU" } else { memory }),
        ("Components", tree.components().len().to_string()),
        ("Links", machine.links().len().to_string()),
        ("Host threads", machine.num_threads().map_or("all cores".into(), |threads| threads.to_string())),
    ];
    rows.map(|(name, value)| [name.into(), value]).into()
}

pub fn json(machine: &Machine) -> Value {
    let tree = machine.tree();
    let port = |port: &Port| format!("{}.{}", tree.path(port.component), port.name);
    let link =
        |link: &Link| json!({ "src": port(&link.source), "dst": port(&link.destination), "latency": link.latency });
    let mut counts = BTreeMap::<_, u32>::new();
    tree.components().iter().for_each(|component| *counts.entry(component.kind.name()).or_default() += 1);

    let mut report = summary(machine);
    report["format_version"] = FORMAT_VERSION.into();
    report["num_threads"] = json!(machine.num_threads());
    report["wave_slots"] = wave_slots(machine).into();
    report["component_counts"] = json!(counts);
    report["device"] = json!(machine.device());
    report["timing"] = json!(machine.timing());
    report["parameters"] = machine.parameters().into_iter().map(|parameter| (parameter.key, parameter.value)).collect();
    report["tree"] = component_json(machine, Tree::ROOT);
    report["links"] = machine.links().iter().map(link).collect();
    report
}

fn component_json(machine: &Machine, id: ComponentId) -> Value {
    let component = &machine.tree()[id];
    let mut value = json!({ "name": component.name, "type": component.kind });
    if let Some(cu) = component.compute_unit {
        value["config"] = json!(cu);
        value["enabled"] = machine.enabled_compute_units().binary_search(&id).is_ok().into();
    }
    if let Some(stacks) = component.hbm_stacks {
        value["config"] = json!({ "num_hbm_stacks": stacks });
    }
    if !component.children.is_empty() {
        value["children"] = component.children.iter().map(|&child| component_json(machine, child)).collect();
    }
    value
}
