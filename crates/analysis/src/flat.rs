//! Every figure of a kernel in one flat list, as a database wants them.

use serde::Serialize;

use crate::activity::{Meter, figures};
use crate::{Evaluator, KernelSummary, Run, catalogue};

/// Its key is stable, and the same on every architecture.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub key: String,
    pub name: String,
    pub unit: String,
    /// Always finite. A blank has no reading.
    pub value: f64,
    pub peak: Option<f64>,
}

pub struct Flattener<'a> {
    run: Run<'a>,
    meter: Meter<'a>,
}

impl<'a> Flattener<'a> {
    pub fn new(run: Run<'a>) -> Self {
        Self { run, meter: Meter::new(run.recording) }
    }

    /// Those of single L2 channels are left out.
    pub fn readings(&self, kernel: &KernelSummary) -> Vec<Reading> {
        let Run { recording, analysis } = self.run;
        let mut all = Vec::new();
        let mut add = |key: &str, name: &str, unit: &str, value: Option<f64>, peak: Option<f64>| {
            let reading = |value| Reading { key: key.into(), name: name.into(), unit: unit.into(), value, peak };
            all.extend(value.filter(|value| value.is_finite()).map(reading));
        };

        let evaluator = Evaluator::new(recording, &kernel.rows, analysis.normalisation, analysis.average);
        for metric in catalogue(recording.system.architecture).iter().filter(|it| !it.key.starts_with("channel.")) {
            let [value, peak] = [evaluator.value(&metric.key), evaluator.peak(&metric.key)].map(|cell| cell.number());
            add(&metric.key, &metric.name, &metric.unit, value, peak);
        }
        let activity = self.meter.activity(&kernel.rows);
        figures::ALL.iter().for_each(|figure| add(figure.key, figure.name, figure.unit, activity.get(figure), None));
        for bar in analysis.diagnosis(kernel.index).iter().flat_map(|diagnosis| &diagnosis.speed_of_light) {
            add(&format!("unit.{}", word(bar.unit)), bar.name, bar.rate_unit, Some(bar.achieved), Some(bar.peak));
        }

        let roofline = &analysis.roofline;
        for point in roofline.points.iter().filter(|point| point.kernel == kernel.index && point.precision.is_none()) {
            add("roofline.gflops", "Floating-point rate", "GFLOP/s", Some(point.gflops), None);
            for intensity in &point.intensities {
                let (key, level) = (format!("roofline.intensity.{}", word(intensity.level)), intensity.level.name());
                add(&key, &format!("Intensity at {level}"), "FLOP/B", Some(intensity.flops_per_byte), None);
            }
        }
        for roof in &roofline.bandwidths {
            add(
                &format!("roofline.bandwidth.{}", word(roof.level)),
                roof.level.name(),
                "GB/s",
                Some(roof.gb_per_s),
                None,
            );
        }
        for roof in &roofline.rates {
            let key = format!("roofline.rate.{}", word(roof.precision));
            add(&key, roof.precision.name(), "GFLOP/s", Some(roof.gflops), None);
        }
        all
    }
}

/// A variant's name in the JSON report.
fn word(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(String::from)).unwrap_or_default()
}
