//! Chooses what a drawing of the roofline holds, and its axes. `plot` and `svg` only draw.

pub mod plot;
pub mod svg;

use wavetank_analysis::{CeilingSource, MemoryLevel, Precision, Roofline, RooflinePoint};

use crate::Options;
use crate::number::rounded;
use crate::text::sentence;

/// A logarithmic axis between two powers of ten.
#[derive(Clone, Copy)]
struct Axis {
    low: i32,
    high: i32,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>) -> Self {
        let logs: Vec<_> =
            values.filter(|value| is_drawable(*value)).map(|value| value.log10().clamp(-20.0, 20.0)).collect();
        let [low, high] = [f64::min, f64::max].map(|end| logs.iter().copied().reduce(end).unwrap_or(0.0));
        // The margin keeps marks off the frame, and leaves room for a label above the highest roof.
        Self { low: (low - 0.1).floor() as i32, high: (high + 0.2).ceil() as i32 }
    }

    /// From 0 at the low end to 1 at the high end.
    fn share(self, value: f64) -> f64 {
        (value.log10() - f64::from(self.low)) / f64::from(self.high - self.low)
    }

    fn value(self, share: f64) -> f64 {
        10f64.powf(f64::from(self.low) + share * f64::from(self.high - self.low))
    }

    /// At most `most` powers of ten, each with its share and its label.
    fn ticks(self, most: usize) -> impl Iterator<Item = (f64, String)> {
        let step = ((self.high - self.low) as usize + 1).div_ceil(most.max(1));
        (self.low..=self.high).step_by(step).map(move |power| {
            let label = match power {
                -3..=2 => 10f64.powi(power).to_string(),
                3..=8 => format!("{}{}", 10u32.pow(power as u32 % 3), if power < 6 { "k" } else { "M" }),
                _ => format!("1e{power}"),
            };
            (self.share(10f64.powi(power)), label)
        })
    }
}

fn is_drawable(value: f64) -> bool {
    value.is_finite() && value > 0.0
}

struct Slope {
    level: MemoryLevel,
    gb_per_s: f64,
    label: String,
}

struct Flat {
    gflops: f64,
    label: String,
}

struct Mark {
    kernel: usize,
    level: MemoryLevel,
    intensity: f64,
    gflops: f64,
}

struct Panel {
    slopes: Vec<Slope>,
    /// The highest first.
    flats: Vec<Flat>,
    /// Each kernel's marks are together, from HBM inwards.
    marks: Vec<Mark>,
    x: Axis,
    y: Axis,
}

impl Panel {
    /// For one precision or, with `None`, for all floating-point work under every roof.
    fn new(roofline: &Roofline, precision: Option<Precision>, options: &Options) -> Self {
        let origin = |source: CeilingSource| if source == CeilingSource::Peak { " (peak)" } else { "" };
        let slopes = roofline.bandwidths.iter().filter(|roof| is_drawable(roof.gb_per_s)).map(|roof| Slope {
            level: roof.level,
            gb_per_s: roof.gb_per_s,
            label: format!("{} {} GB/s{}", roof.level.name(), rounded(roof.gb_per_s), origin(roof.source)),
        });
        let rates = roofline.rates.iter().filter(|roof| precision.is_none_or(|wanted| wanted == roof.precision));
        let flats = rates.filter(|roof| is_drawable(roof.gflops)).map(|roof| {
            let unit = if roof.precision == Precision::MatrixI8 { "TOP/s" } else { "TFLOP/s" };
            let label =
                format!("{} {} {unit}{}", roof.precision.name(), rounded(roof.gflops / 1e3), origin(roof.source));
            Flat { gflops: roof.gflops, label }
        });
        let marks = points(roofline, options).filter(|point| point.precision == precision).flat_map(|point| {
            MemoryLevel::ALL.into_iter().filter_map(|level| {
                let intensity = point.intensity(level).filter(|intensity| is_drawable(*intensity))?;
                Some(Mark { kernel: point.kernel, level, intensity, gflops: point.gflops })
            })
        });
        let (slopes, mut flats, marks): (Vec<_>, Vec<_>, Vec<_>) = (slopes.collect(), flats.collect(), marks.collect());
        flats.sort_by(|a, b| b.gflops.total_cmp(&a.gflops));

        let ridges = flats.iter().flat_map(|flat| slopes.iter().map(|slope| flat.gflops / slope.gb_per_s));
        let around_ridges = ridges.flat_map(|ridge| [ridge / 10.0, ridge * 5.0]);
        let x = Axis::around(around_ridges.chain(marks.iter().map(|mark| mark.intensity)));
        let feet = slopes.iter().map(|slope| slope.gb_per_s * x.value(0.0) * 2.0);
        let heights = flats.iter().map(|flat| flat.gflops).chain(marks.iter().map(|mark| mark.gflops));
        let y = Axis::around(feet.chain(heights));
        Self { slopes, flats, marks, x, y }
    }

    fn is_empty(&self) -> bool {
        self.slopes.is_empty() && self.flats.is_empty() && self.marks.is_empty()
    }

    fn place(&self, intensity: f64, gflops: f64) -> (f64, f64) {
        (self.x.share(intensity).clamp(0.0, 1.0), self.y.share(gflops).clamp(0.0, 1.0))
    }

    /// The ends of a sloping roof, as shares of the axes: from the frame to the highest flat roof.
    fn slope_ends(&self, slope: &Slope) -> [(f64, f64); 2] {
        let top = self.flats.first().map_or(self.y.value(1.0), |flat| flat.gflops);
        let ends = [self.y.value(0.0), top].map(|gflops| gflops / slope.gb_per_s);
        ends.map(|end| end.clamp(self.x.value(0.0), self.x.value(1.0))).map(|end| self.place(end, end * slope.gb_per_s))
    }

    /// The ends of a flat roof: from the highest slope to the frame.
    fn flat_ends(&self, flat: &Flat) -> [(f64, f64); 2] {
        let widest = self.slopes.iter().map(|slope| slope.gb_per_s).reduce(f64::max);
        let start = widest.map_or(self.x.value(0.0), |gb_per_s| flat.gflops / gb_per_s);
        [start, self.x.value(1.0)].map(|end| self.place(end, flat.gflops))
    }
}

/// The points of the kernels that are listed, if they have a place on logarithmic axes.
fn points<'a>(roofline: &'a Roofline, options: &Options) -> impl Iterator<Item = &'a RooflinePoint> + use<'a> {
    let listed = roofline.points.chunk_by(|a, b| a.kernel == b.kernel).take(options.listed());
    listed.flatten().filter(|point| is_drawable(point.gflops))
}

/// Those asked for that the GPU has, or else those that the kernels use.
fn precisions(roofline: &Roofline, options: &Options) -> Vec<Precision> {
    let is_used = |precision| points(roofline, options).any(|point| point.precision == Some(precision));
    let has_roof = |precision| roofline.rates.iter().any(|roof| roof.precision == precision);
    let is_shown = |precision: &Precision| match &options.precisions[..] {
        [] => is_used(*precision),
        wanted => wanted.contains(precision) && (has_roof(*precision) || is_used(*precision)),
    };
    Precision::ALL.into_iter().filter(is_shown).collect()
}

/// What to know before reading the drawings.
fn caption(roofline: &Roofline) -> String {
    // The analysis has its own note on peaks.
    let measured = "The ceilings were measured (roofline.csv), except any marked as a peak.";
    let source = (roofline.source == CeilingSource::Measured).then(|| measured.to_owned());
    source.into_iter().chain(roofline.notes.iter().map(|note| sentence(note))).collect::<Vec<_>>().join(" ")
}

/// `3,5,8`, or `3,5,8 +4` for a crowd.
fn list_of_kernels(kernels: &[usize]) -> String {
    let shown = if kernels.len() > 4 { 3 } else { kernels.len() };
    let list = kernels[..shown].iter().map(usize::to_string).collect::<Vec<_>>().join(",");
    if shown < kernels.len() { format!("{list} +{}", kernels.len() - shown) } else { list }
}
