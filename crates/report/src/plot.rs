//! One quantity of a sweep as SVG, with a panel for each variable.

use std::collections::BTreeMap;
use std::io::{Result, Write};

use crate::number::{TimeUnit, compact};
use crate::svg::{CHARACTER, COLOURS, GREY, INK, escape, write_document};
use crate::text::{shorten, width};

const WIDTH: f64 = 1100.0;
const LEFT: f64 = 84.0;
const RIGHT: f64 = 700.0;
const PANEL: f64 = 290.0;
const PITCH: f64 = PANEL + 110.0;
/// Each colour is used once solid and once dashed. More lines than that could not be told apart.
const MAX_LINES: usize = 2 * COLOURS.len();
const MAX_TICKS: usize = 16;

pub struct Variable {
    pub name: String,
    pub values: Vec<String>,
}

pub struct Plot<'a> {
    pub quantity: &'a str,
    pub unit: &'a str,
    pub variables: &'a [Variable],
    /// For each point that has a value, the place of each variable's.
    pub points: Vec<(&'a [usize], f64)>,
}

/// A label, and the values along the variable.
type Series = (String, Vec<(usize, f64)>);

impl Plot<'_> {
    pub fn write_svg(&self, out: &mut dyn Write) -> Result<()> {
        let greatest = self.points.iter().fold(0.0, |most, (_, value)| value.abs().max(most));
        let time = (self.unit == "ns").then(|| TimeUnit::fitting(greatest));
        let (unit, scale) = time.map_or((self.unit, 1.0), |unit| (unit.symbol(), unit.nanoseconds()));
        let name = if unit.is_empty() { self.quantity.into() } else { format!("{} ({unit})", self.quantity) };
        let (mut body, mut top) = (String::new(), 50.0);
        for (along, variable) in self.variables.iter().enumerate().filter(|(_, it)| it.values.len() > 1) {
            let title = format!("Predicted {name} against {}", variable.name);
            body += &text((LEFT, top - 18.0), INK, r#"font-size="16" font-weight="bold""#, &shorten(&title, 100));
            body += &panel(variable, &self.series(along), scale, top);
            top += PITCH;
        }
        write_document(out, &name, (WIDTH, top - 40.0), &body)
    }

    /// One for each choice of the other variables or, if those are too many, the greatest, the median and the least.
    fn series(&self, along: usize) -> Vec<Series> {
        let (mut by_others, mut by_place) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for &(places, value) in &self.points {
            let others =
                places.iter().enumerate().filter(|&(at, _)| at != along && self.variables[at].values.len() > 1);
            by_others.entry(Vec::from_iter(others)).or_default().push((places[along], value));
            by_place.entry(places[along]).or_default().push(value);
        }
        if by_others.len() <= MAX_LINES {
            let setting = |&(at, &place): &(usize, &usize)| {
                format!("{}={}", self.variables[at].name, shorten(&self.variables[at].values[place], 24))
            };
            let label = |others: Vec<_>| Vec::from_iter(others.iter().map(setting)).join(", ");
            return by_others.into_iter().map(|(others, values)| (label(others), values)).collect();
        }
        by_place.values_mut().for_each(|values| values.sort_by(f64::total_cmp));
        let summary = |(name, half): (&str, usize)| {
            let value =
                |all: &[f64]| all[(all.len() - 1) * half / 2].midpoint(all[((all.len() - 1) * half).div_ceil(2)]);
            let values = by_place.iter().map(|(&place, all)| (place, value(all)));
            (format!("{name} over the other variables"), values.collect())
        };
        [("Greatest", 2), ("Median", 1), ("Least", 0)].map(summary).into()
    }
}

fn text((x, y): (f64, f64), colour: &str, style: &str, words: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" fill=\"{colour}\" {style}>{}</text>\n", escape(words))
}

/// The first of a few round values that span zero and all of these, their distance, and how many follow.
fn ticks(values: impl Iterator<Item = f64>) -> (f64, f64, u32) {
    let (low, high) = values.fold((0.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
    let rough = if high > low { (high - low) / 6.0 } else { 1.0 };
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough).unwrap_or(10.0) * power;
    let first = (low / step).floor() * step;
    (first, step, (((high - first) / step).ceil() as u32).max(1))
}

/// The variable's values are evenly spaced, in the order given, since most sweeps double them.
fn panel(variable: &Variable, series: &[Series], scale: f64, top: f64) -> String {
    let (first, step, steps) = ticks(series.iter().flat_map(|(_, values)| values).map(|(_, value)| value / scale));
    let (bottom, slot) = (top + PANEL, (RIGHT - LEFT) / variable.values.len() as f64);
    let x = |place: usize| LEFT + slot * (place as f64 + 0.5);
    let y = |value: f64| bottom - PANEL * (value - first) / (step * f64::from(steps));
    let (mut body, middle) = (String::new(), r#"text-anchor="middle""#);
    for value in (0..=steps).map(|tick| first + step * f64::from(tick)) {
        body += &format!("<path d=\"M{LEFT} {:.1}H{RIGHT}\" stroke=\"#ddd\"/>\n", y(value));
        body += &text((LEFT - 8.0, y(value) + 4.0), GREY, r#"text-anchor="end""#, &compact(value));
    }
    let stride = variable.values.len().div_ceil(MAX_TICKS);
    for (place, value) in variable.values.iter().enumerate().step_by(stride) {
        let room = (slot * stride as f64 / CHARACTER) as usize;
        body += &text((x(place), bottom + 18.0), INK, middle, &shorten(value, room.max(5)));
    }
    body += &text((LEFT.midpoint(RIGHT), bottom + 40.0), GREY, middle, &shorten(&variable.name, 80));

    let is_numeric = variable.values.iter().all(|value| value.parse::<f64>().is_ok());
    for (number, (label, values)) in series.iter().enumerate() {
        let (colour, is_second) = (COLOURS[number % COLOURS.len()], number >= COLOURS.len());
        let dashes = if is_second { r#" stroke-dasharray="6 4""# } else { "" };
        let line = |path: &str| {
            format!("<path d=\"M{path}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"{dashes}/>\n")
        };
        let dot = |(x, y): (f64, f64)| {
            let fill = if is_second { "#fff" } else { colour };
            format!(
                "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"4\" fill=\"{fill}\" stroke=\"{colour}\" stroke-width=\"2\"/>\n"
            )
        };
        // Nothing lies between two names, so they get no line, and their dots stand side by side.
        let aside =
            if is_numeric { 0.0 } else { (number as f64 - (series.len() - 1) as f64 / 2.0) * (slot / 16.0).min(12.0) };
        let dots = Vec::from_iter(values.iter().map(|&(place, value)| (x(place) + aside, y(value / scale))));
        if is_numeric {
            body += &line(&Vec::from_iter(dots.iter().map(|(x, y)| format!("{x:.1} {y:.1}"))).join("L"));
        }
        body.extend(dots.into_iter().map(dot));
        if width(label) > 0 {
            let level = top + 8.0 + 22.0 * number as f64;
            body += &(line(&format!("{} {level}h28", RIGHT + 20.0)) + &dot((RIGHT + 34.0, level)));
            let room = ((WIDTH - RIGHT - 60.0) / CHARACTER) as usize;
            body += &text((RIGHT + 56.0, level + 4.0), INK, "", &shorten(label, room));
        }
    }
    body
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_span_zero_and_every_value() {
        assert_eq!(ticks([3.0, 47.0].into_iter()), (0.0, 10.0, 5));
        assert_eq!(ticks([-3.0, 8.0].into_iter()), (-4.0, 2.0, 6));
        assert_eq!(ticks([0.0].into_iter()), (0.0, 1.0, 1));
    }

    #[test]
    fn many_lines_become_their_extremes_and_median() {
        let variable =
            |count: usize| Variable { name: "v".into(), values: (0..count).map(|it| it.to_string()).collect() };
        let places = Vec::from_iter((0..28).map(|point| [point / 14, point % 14]));
        let points = places.iter().map(|places| (&places[..], (100 * places[0] + places[1]) as f64)).collect();
        let plot = Plot { quantity: "time", unit: "ns", variables: &[variable(2), variable(14)], points };
        let values = Vec::from_iter(plot.series(0).into_iter().map(|(_, values)| values));
        assert_eq!(values, [[(0, 13.0), (1, 113.0)], [(0, 6.5), (1, 106.5)], [(0, 0.0), (1, 100.0)]]);
        assert_eq!(Vec::from_iter(plot.series(1).into_iter().map(|(label, _)| label)), ["v=0", "v=1"]);
    }
}
