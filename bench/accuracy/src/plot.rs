//! Draws a small chart for each benchmark, as SVG: predictions are lines, and measurements are dots.

use crate::results::{Benchmark, Point};

const COLUMNS: usize = 3;
const PANEL_WIDTH: f64 = 300.0;
const CHART_LEFT: f64 = 46.0;
const CHART_RIGHT: f64 = 288.0;
const CHART_TOP: f64 = 38.0;
const CHART_BOTTOM: f64 = 178.0;
const LEGEND_TOP: f64 = CHART_BOTTOM + 44.0;
const LEGEND_COLUMNS: usize = 4;
const LINE_HEIGHT: f64 = 13.0;
const COLOURS: [&str; 8] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#555555"];
const STYLE: &str = "text{font-family:Helvetica,Arial,sans-serif;font-size:10px;fill:#555}\
    .title{font-size:12px;font-weight:bold;fill:#222}.grid{stroke:#e4e4e4}\
    polyline{fill:none;stroke-width:1.5;stroke-linejoin:round}circle{fill:#fff;stroke-width:1.2}";

pub fn sheet(benchmarks: &[Vec<&Point>], credit: &str) -> String {
    let mut body = String::new();
    let mut top = 4.0;
    for row in benchmarks.chunks(COLUMNS) {
        for (column, points) in row.iter().enumerate() {
            let left = column as f64 * PANEL_WIDTH;
            body += &format!("<g transform=\"translate({left} {top})\">\n{}</g>\n", panel(points));
        }
        let legend_lines = |points: &Vec<&Point>| match curves(points).count() {
            1 => 0,
            count => count.div_ceil(LEGEND_COLUMNS),
        };
        top += LEGEND_TOP + LINE_HEIGHT * row.iter().map(legend_lines).max().unwrap_or(0) as f64;
    }
    let (width, height) = (COLUMNS as f64 * PANEL_WIDTH, top + 20.0);
    let caption = text(12.0, top + 10.0, "start", &format!("Lines are predicted and dots are measured. {credit}."));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\">\n\
         <style>{STYLE}</style>\n<rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{body}{caption}</svg>\n"
    )
}

fn curves<'a>(points: &'a [&'a Point]) -> impl Iterator<Item = &'a [&'a Point]> {
    points.chunk_by(|a, b| a.curve == b.curve)
}

fn panel(points: &[&Point]) -> String {
    let first = points[0];
    let figures = || points.iter().flat_map(|point| [point.measured, point.predicted]);
    let across = Axis::logarithmic(points.iter().map(|point| point.x), CHART_LEFT, CHART_RIGHT);
    let up = match first.unit.as_str() {
        "us" => Axis::logarithmic(figures(), CHART_BOTTOM, CHART_TOP),
        _ => Axis::linear(figures(), CHART_BOTTOM, CHART_TOP),
    };

    let mut svg = format!("<text class=\"title\" x=\"12\" y=\"14\">{}</text>\n", first.benchmark);
    svg += &text(CHART_RIGHT, 14.0, "end", &format!("mean error {:.1}%", Benchmark::of(points).error));
    svg += &text(12.0, 29.0, "start", &first.unit.replace("us", "µs"));
    svg += &text((CHART_LEFT + CHART_RIGHT) / 2.0, CHART_BOTTOM + 27.0, "middle", &first.axis);
    for &tick in &across.ticks {
        let x = across.place(tick);
        svg += &format!("<path class=\"grid\" d=\"M{x:.1} {CHART_TOP}V{CHART_BOTTOM}\"/>");
        svg += &text(x, CHART_BOTTOM + 13.0, "middle", &short(tick));
    }
    for &tick in &up.ticks {
        let y = up.place(tick);
        svg += &format!("<path class=\"grid\" d=\"M{CHART_LEFT} {y:.1}H{CHART_RIGHT}\"/>");
        svg += &text(CHART_LEFT - 5.0, y + 3.5, "end", &short(tick));
    }
    svg += &format!(
        "<path d=\"M{CHART_LEFT} {CHART_TOP}V{CHART_BOTTOM}H{CHART_RIGHT}\" fill=\"none\" stroke=\"#999\"/>\n"
    );

    for (index, (curve, colour)) in curves(points).zip(COLOURS.iter().cycle()).enumerate() {
        let corner = |point: &&Point| format!("{:.1},{:.1}", across.place(point.x), up.place(point.predicted));
        let corners: Vec<_> = curve.iter().map(corner).collect();
        svg += &format!("<g stroke=\"{colour}\"><polyline points=\"{}\"/>", corners.join(" "));
        for point in curve {
            svg += &format!(
                "<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"2.2\"/>",
                across.place(point.x),
                up.place(point.measured)
            );
        }
        svg += "</g>\n";
        if !curve[0].curve.is_empty() {
            let x = 12.0 + 72.0 * (index % LEGEND_COLUMNS) as f64;
            let y = LEGEND_TOP + LINE_HEIGHT * (index / LEGEND_COLUMNS) as f64;
            svg += &format!("<path d=\"M{x} {}h8\" stroke=\"{colour}\" stroke-width=\"3\"/>", y - 3.5);
            svg += &text(x + 11.0, y, "start", &curve[0].curve);
        }
    }
    svg
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{words}</text>\n")
}

/// As in 2.5k or 10M.
fn short(value: f64) -> String {
    let (scale, prefix) =
        [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|(scale, _)| value >= *scale).unwrap_or((1.0, ""));
    format!("{}{prefix}", value / scale)
}

struct Axis {
    warp: fn(f64) -> f64,
    /// The warped values at its two ends, and where those are.
    span: [f64; 2],
    ends: [f64; 2],
    ticks: Vec<f64>,
}

impl Axis {
    /// From zero to a round figure.
    fn linear(values: impl Iterator<Item = f64>, from: f64, to: f64) -> Axis {
        let most = values.fold(1.0, f64::max);
        let step = round_figures().find(|step| most <= 5.0 * step).unwrap_or(most);
        let steps = (most / step).ceil();
        let ticks = (0..=steps as u32).map(|count| f64::from(count) * step).collect();
        Axis { warp: |value| value, span: [0.0, steps * step], ends: [from, to], ticks }
    }

    /// Zero, which a stride may be, is drawn one doubling below 1.
    fn logarithmic(values: impl Iterator<Item = f64>, from: f64, to: f64) -> Axis {
        let warp = |value: f64| value.max(0.5).ln();
        let (low, high) = values.map(warp).fold((f64::MAX, f64::MIN), |(low, high), at| (low.min(at), high.max(at)));
        // At least a factor of 6, which always holds two ticks.
        let margin = (0.04 * (high - low)).max((6f64.ln() - (high - low)) / 2.0);
        let span = [low - margin, high + margin];
        let every = |stride| {
            let figures = [0.0].into_iter().chain(round_figures().step_by(stride));
            figures.filter(|&tick| (span[0]..=span[1]).contains(&warp(tick))).collect::<Vec<_>>()
        };
        let ticks = [1, 3, 6].map(every).into_iter().find(|ticks| ticks.len() <= 7).unwrap_or_default();
        Axis { warp, span, ends: [from, to], ticks }
    }

    fn place(&self, value: f64) -> f64 {
        let share = ((self.warp)(value) - self.span[0]) / (self.span[1] - self.span[0]);
        self.ends[0] + share * (self.ends[1] - self.ends[0])
    }
}

/// 1, 2, 5, 10, 20 and so on.
fn round_figures() -> impl Iterator<Item = f64> {
    (0..12).flat_map(|power| [1.0, 2.0, 5.0].map(|figure| figure * 10f64.powi(power)))
}
