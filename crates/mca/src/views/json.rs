//! The views as JSON, with llvm-mca's keys in its order.

use std::io::{Result, Write};

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use wavetank_isa::Resource;

use super::run::{Life, Summary, pressure};
use super::{RegionReport, Report, Views, listed_latency, reciprocal_throughput};

/// As the user named it.
pub struct Target<'a> {
    pub triple: &'a str,
    pub processor: &'a str,
}

/// An object of one key, whose list is made as it is written.
struct List<'a>(&'static str, Box<dyn Fn() -> Box<dyn Iterator<Item = Value> + 'a> + 'a>);

impl<'a> List<'a> {
    fn new<I: Iterator<Item = Value> + 'a>(key: &'static str, items: impl Fn() -> I + 'a) -> Self {
        Self(key, Box::new(move || Box::new(items())))
    }
}

impl Serialize for List<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        struct Items<'a, 'b>(&'b List<'a>);
        impl Serialize for Items<'_, '_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_seq((self.0.1)())
            }
        }
        serializer.collect_map([(self.0, Items(self))])
    }
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Document<'a> {
    code_regions: Vec<CodeRegion<'a>>,
    simulation_parameters: Value,
    target_info: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct CodeRegion<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    instruction_info_view: Option<List<'a>>,
    instructions: &'a [String],
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_pressure_view: Option<List<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary_view: Option<&'a Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeline_view: Option<List<'a>>,
}

impl Report<'_> {
    pub fn write_json(&self, out: &mut dyn Write, Target { triple, processor }: Target) -> Result<()> {
        let document = Document {
            code_regions: self.regions.iter().map(|region| region.to_json(self.views)).collect(),
            simulation_parameters: json!({"-march": "amdgcn", "-mcpu": processor, "-mtriple": triple}),
            target_info: json!({"CPUName": processor, "Resources": Resource::ALL.map(Resource::name)}),
        };
        serde_json::to_writer_pretty(&mut *out, &document)?;
        writeln!(out)
    }
}

impl RegionReport<'_> {
    fn to_json(&self, views: Views) -> CodeRegion<'_> {
        CodeRegion {
            instruction_info_view: views.instruction_info.then(|| List::new("InstructionList", || self.info())),
            instructions: &self.texts,
            name: self.name.unwrap_or_default(),
            resource_pressure_view: views.resource_pressure.then(|| List::new("ResourcePressureInfo", || self.usage())),
            summary_view: self.summary.as_ref(),
            timeline_view: self.timeline.as_ref().map(|it| List::new("TimelineInfo", || it.lives.iter().map(life))),
        }
    }

    fn info(&self) -> impl Iterator<Item = Value> {
        self.schedules.iter().enumerate().map(|(place, schedule)| {
            json!({
                "Instruction": place,
                "Latency": listed_latency(schedule),
                "NumMicroOpcodes": schedule.micro_ops,
                "RThroughput": reciprocal_throughput(schedule),
                "hasUnmodeledSideEffects": schedule.has_effects,
                "mayLoad": schedule.loads,
                "mayStore": schedule.stores,
            })
        })
    }

    /// The totals follow, as if they were one more instruction.
    fn usage(&self) -> impl Iterator<Item = Value> {
        let rows = self.schedules.iter().map(|schedule| pressure([schedule])).chain([pressure(&self.schedules)]);
        rows.enumerate().flat_map(|(place, row)| {
            row.into_iter().enumerate().filter(|(_, cycles)| *cycles > 0).map(move |(resource, cycles)| {
                json!({"InstructionIndex": place, "ResourceIndex": resource, "ResourceUsage": cycles})
            })
        })
    }
}

fn life(&Life { issued, retired }: &Life) -> Value {
    json!({
        "CycleDispatched": issued,
        "CycleExecuted": retired,
        "CycleIssued": issued,
        "CycleReady": issued,
        "CycleRetired": retired,
    })
}
