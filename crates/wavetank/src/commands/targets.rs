//! `wavetank targets`: AMD's GPU processors.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use wavetank_isa::{Feature, Processor, Setting, TargetId};
use wavetank_machine::fitting_preset;

use super::inspect::output::{print_json, printable};

const FORMAT_VERSION: u32 = 1;
/// The least likeness, from 0 to 1, that earns a suggestion.
const MIN_LIKENESS: f64 = 0.6;

/// List AMD's GPU processors, or look one up
#[derive(clap::Args)]
pub struct Args {
    /// One name (gfx942, oland), target ID (gfx90a:xnack+), product (MI300X) or EF_AMDGPU_MACH value (0x04c, 76)
    name: Vec<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<ExitCode> {
    let lists_all = args.name.is_empty();
    let targets = if lists_all {
        Processor::all().iter().map(TargetId::new).collect()
    } else {
        look_up(args.name.join(" ").trim())?
    };
    if args.json {
        print_json(
            &json!({ "format_version": FORMAT_VERSION, "targets": Vec::from_iter(targets.iter().map(record)) }),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let out = &mut BufWriter::new(io::stdout().lock());
    if lists_all {
        list(out)?;
    } else {
        writeln!(out, "{}", Vec::from_iter(targets.iter().map(describe)).join("\n\n"))?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn look_up(query: &str) -> Result<Vec<TargetId>> {
    // Tools print target IDs after a triple, as in `amdgcn-amd-amdhsa--gfx90a:xnack+`.
    let id = query.rsplit("--").next().unwrap_or(query);
    let name = id.split(':').next().unwrap_or(id);
    if Processor::by_name(name).is_some() {
        return Ok(vec![id.parse()?]);
    }
    let number = match query.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => query.parse().ok(),
    };
    let by_number = number.and_then(|number| Processor::by_mach(number).or(Processor::by_gfx_target_version(number)));
    let found = by_number.map_or_else(|| by_product(query), |processor| vec![processor]);
    if !found.is_empty() {
        return Ok(found.into_iter().map(TargetId::new).collect());
    }
    let shown = printable(query);
    match (nearest(name), number) {
        (Some(nearest), _) => bail!("no processor or product is called `{shown}`; did you mean `{nearest}`?"),
        (None, Some(number)) => {
            bail!("no processor has the EF_AMDGPU_MACH value {number:#05x}; see `wavetank targets`")
        }
        (None, None) => bail!("no processor or product is called `{shown}`; `wavetank targets` lists them"),
    }
}

/// Lower-case words, without the maker's name.
fn words(text: &str) -> Vec<String> {
    let words = text.split(|character: char| !character.is_alphanumeric()).map(str::to_lowercase);
    words.filter(|word| !word.is_empty() && word != "amd").collect()
}

/// A name with none, one or more of its first words left out, and no spaces.
fn endings(words: &[String]) -> impl Iterator<Item = String> {
    (0..words.len()).map(|start| words[start..].concat())
}

/// Products whose names end with the query, so that `MI250` is not also `MI250X`; or else those that contain it.
fn by_product(query: &str) -> Vec<&'static Processor> {
    let wanted = words(query).concat();
    let ends_so = |product: &[String]| endings(product).any(|ending| ending == wanted);
    let contains = |product: &[String]| (1..product.len()).any(|end| ends_so(&product[..end]));
    let find = |test: &dyn Fn(&[String]) -> bool| -> Vec<_> {
        Processor::all().iter().filter(|chip| chip.products.iter().any(|product| test(&words(product)))).collect()
    };
    Some(find(&ends_so)).filter(|found| !found.is_empty()).unwrap_or_else(|| find(&contains))
}

fn nearest(query: &str) -> Option<&'static str> {
    let wanted = words(query).concat();
    let likeness = |name: &str| {
        let spellings = endings(&words(name)).chain(name.strip_prefix("gfx").map(String::from)).collect::<Vec<_>>();
        spellings.iter().map(|known| strsim::normalized_damerau_levenshtein(known, &wanted)).fold(0.0, f64::max)
    };
    let names = Processor::all().iter().flat_map(|chip| chip.names().chain(chip.products.iter().copied()));
    let scored = names.map(|name| (likeness(name), name)).filter(|(score, _)| *score >= MIN_LIKENESS);
    // Of equally near names, the one that starts the same is of the same family.
    let shared_start = |name: &str| name.chars().zip(wanted.chars()).take_while(|(a, b)| a == b).count();
    scored.max_by(|a, b| a.0.total_cmp(&b.0).then(shared_start(a.1).cmp(&shared_start(b.1)))).map(|(_, name)| name)
}

/// What the target ID says of a feature, if it can say anything.
fn setting(target: &TargetId, feature: Feature) -> Option<Setting> {
    match feature {
        Feature::Xnack => Some(target.xnack),
        Feature::Sramecc => Some(target.sramecc),
        _ => None,
    }
}

fn generic_targets(processor: &Processor) -> Vec<&'static str> {
    let generics = Processor::all().iter().filter(|generic| generic.members.contains(&processor.name));
    generics.map(|generic| generic.name).collect()
}

fn record(target: &TargetId) -> Value {
    let processor = target.processor;
    let feature =
        |&feature: &Feature| json!({ "name": feature.name(), "default": feature.default_setting().to_string() });
    json!({
        "name": processor.name,
        "target_id": target.to_string(),
        "alternative_names": processor.alternative_names,
        "architecture": processor.architecture,
        "family": processor.family,
        "kind": processor.kind.name(),
        "mach": processor.mach,
        "gfx_target_version": Some(processor.gfx_target_version).filter(|version| *version != 0),
        "features": Vec::from_iter(processor.features.iter().map(feature)),
        "products": processor.products,
        "generic_targets": generic_targets(processor),
        "members": processor.members,
        "executable": processor.isa.is_some(),
        "gpu": fitting_preset(target),
    })
}

fn describe(target: &TargetId) -> String {
    let processor = target.processor;
    let feature = |&feature: &Feature| match setting(target, feature) {
        Some(chosen @ (Setting::On | Setting::Off)) => format!("{} (set {chosen})", feature.name()),
        _ => format!("{} (default {})", feature.name(), feature.default_setting()),
    };
    let execution = match (processor.isa, fitting_preset(target)) {
        (None, _) => "no".into(),
        (Some(_), Some(gpu)) => format!("yes, with --gpu {gpu}"),
        (Some(_), None) => format!("{} does, but no preset has these feature settings", processor.name),
    };
    let rows = [
        ("also called", processor.alternative_names.join(", ")),
        ("architecture", format!("{}, {}", processor.architecture, processor.family)),
        ("kind", processor.kind.name().into()),
        ("EF_AMDGPU_MACH", format!("{0:#05x} ({0})", processor.mach)),
        ("features", Vec::from_iter(processor.features.iter().map(feature)).join(", ")),
        ("products", processor.products.join(", ")),
        ("generic target", generic_targets(processor).join(", ")),
        ("runs on", processor.members.join(", ")),
        ("executes", execution),
    ];
    let filled = rows.iter().filter(|(_, text)| !text.is_empty());
    filled.fold(target.to_string(), |page, (heading, text)| format!("{page}\n  {heading:16}{text}"))
}

fn list(out: &mut impl Write) -> io::Result<()> {
    let mut row = |[name, mach, architecture, family, kind, executes, features, others]: [&str; 8]| {
        let line = format!("{name:17}{mach:7}{architecture:8}{family:18}{kind:9}{executes:10}{features:39}{others}");
        writeln!(out, "{}", line.trim_end())
    };
    row(["NAME", "MACH", "ARCH", "FAMILY", "KIND", "EXECUTES", "FEATURES", "OTHER NAMES; PRODUCTS"])?;
    for processor @ Processor { name, mach, architecture, family, kind, .. } in Processor::all() {
        let products = match processor.products {
            [first, _, _, ..] => format!("{first} and {} more", processor.products.len() - 1),
            few => few.join(", "),
        };
        let others = [processor.alternative_names.join(", "), products].join("; ");
        let features = Vec::from_iter(processor.features.iter().map(|feature| feature.name())).join(",");
        let executes = if processor.isa.is_some() { "yes" } else { "no" };
        let mach = format!("{mach:#05x}");
        row([name, &mach, architecture, family, kind.name(), executes, &features, others.trim_matches([';', ' '])])?;
    }
    Ok(())
}
