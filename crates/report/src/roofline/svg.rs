//! The roofline as one SVG: an overview, then a panel for each precision and memory level.

use std::io::{Result, Write};

use wavetank_analysis::{Analysis, MemoryLevel};

use super::{Mark, Panel, caption, list_of_kernels, points, precisions};
use crate::Options;
use crate::number::rounded;
use crate::svg::{CHARACTER, COLOURS, GREY, INK, escape, write_document};
use crate::text::{kernel_name, shorten, width, wrap};

const WIDTH: f64 = 1280.0;
const MARGIN: f64 = 72.0;
const LINE: f64 = 15.0;

#[derive(Clone, Copy)]
struct Area {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

impl Area {
    fn at(self, (x, y): (f64, f64)) -> (f64, f64) {
        (self.left + x * self.width, self.top + (1.0 - y) * self.height)
    }

    fn around((x, y): (f64, f64), reach: f64) -> Self {
        Self { left: x - reach, top: y - reach, width: 2.0 * reach, height: 2.0 * reach }
    }

    fn right(self) -> f64 {
        self.left + self.width
    }

    fn bottom(self) -> f64 {
        self.top + self.height
    }

    fn overlaps(self, other: Self) -> bool {
        self.left < other.right() && other.left < self.right() && self.top < other.bottom() && other.top < self.bottom()
    }

    fn holds(self, other: Self) -> bool {
        self.left <= other.left
            && other.right() <= self.right()
            && self.top <= other.top
            && other.bottom() <= self.bottom()
    }
}

struct Drawing<'a> {
    analysis: &'a Analysis,
    body: String,
    /// Where a point's label may not go.
    taken: Vec<Area>,
}

pub fn write(out: &mut dyn Write, analyses: &[Analysis], options: &Options) -> Result<()> {
    let (mut body, mut height) = (String::new(), 0.0);
    for analysis in analyses {
        let mut drawing = Drawing { analysis, body, taken: Vec::new() };
        height = drawing.sheet(height, options);
        body = drawing.body;
    }
    write_document(out, "Roofline", (WIDTH, height), &body)
}

impl Drawing<'_> {
    /// Draws one recording from `top` down, and says where it ends.
    fn sheet(&mut self, top: f64, options: &Options) -> f64 {
        let (analysis, roofline) = (self.analysis, &self.analysis.roofline);
        let title = format!("Roofline of {} on {}", shorten(&analysis.name, 50), shorten(&analysis.system.model, 30));
        self.text((MARGIN, top + 40.0), INK, r#"font-size="20" font-weight="bold""#, &title);
        let mut y = top + 62.0;
        for line in wrap(&caption(roofline), ((WIDTH - 2.0 * MARGIN) / CHARACTER) as usize) {
            self.text((MARGIN, y), GREY, "", &line);
            y += LINE;
        }

        let area = Area { left: MARGIN, top: y + 36.0, width: WIDTH - MARGIN - 270.0, height: 420.0 };
        let title = "All floating-point work, with a mark in the colour of each memory level";
        self.panel(title, &Panel::new(roofline, None, options), area, true);
        y = area.bottom() + 62.0;
        let mut kernels: Vec<_> = points(roofline, options).map(|point| point.kernel).collect();
        kernels.dedup();
        for kernel in kernels {
            self.text((MARGIN + 14.0, y), INK, r#"text-anchor="end" font-weight="bold""#, &kernel.to_string());
            self.text((MARGIN + 24.0, y), INK, "", &kernel_name(&analysis.kernels[kernel].name, 150));
            y += LINE + 2.0;
        }

        let pitch = (WIDTH - 24.0) / MemoryLevel::ALL.len() as f64;
        for precision in precisions(roofline, options) {
            for (column, level) in MemoryLevel::ALL.into_iter().enumerate() {
                // The panels of a row keep the same axes, so that they can be compared.
                let mut panel = Panel::new(roofline, Some(precision), options);
                panel.slopes.retain(|slope| slope.level == level);
                panel.marks.retain(|mark| mark.level == level);
                let area =
                    Area { left: MARGIN + column as f64 * pitch, top: y + 52.0, width: pitch - MARGIN, height: 220.0 };
                self.panel(&format!("{}, {}", precision.name(), level.name()), &panel, area, false);
            }
            y += 326.0;
        }
        y + 12.0
    }

    fn panel(&mut self, title: &str, panel: &Panel, area: Area, is_overview: bool) {
        self.taken.clear();
        let above = area.top - 10.0;
        self.text(
            (area.left, if is_overview { above } else { above - LINE }),
            INK,
            r#"font-size="14" font-weight="bold""#,
            title,
        );
        self.axes(panel, area);
        if is_overview {
            self.slopes(panel, area);
        } else if let Some(slope) = panel.slopes.first() {
            // Here the roof may be shorter than its label.
            let ([from, to], colour) = (panel.slope_ends(slope).map(|end| area.at(end)), COLOURS[slope.level as usize]);
            self.roof(from, to, colour);
            self.text((area.left, above + 2.0), colour, "", &slope.label);
        }
        let mut floor = 0.0;
        for flat in &panel.flats {
            let [from, to] = panel.flat_ends(flat).map(|end| area.at(end));
            self.roof(from, to, INK);
            if is_overview {
                floor = to.1.max(floor + LINE);
                self.line(to, (to.0 + 14.0, floor), GREY, 0.5);
                self.text((to.0 + 18.0, floor + 4.0), INK, "", &flat.label);
            } else {
                let length = CHARACTER * width(&flat.label) as f64;
                // Points lie on the roof or below it, so its label goes above, clear of their marks.
                let y = (to.1 - 9.0).max(area.top + 11.0);
                self.text((to.0 - 4.0, y), INK, r#"text-anchor="end""#, &flat.label);
                self.taken.push(Area { left: to.0 - length, top: y - 11.0, width: length, height: 13.0 });
            }
        }
        self.marks(panel, area, is_overview);
    }

    fn axes(&mut self, panel: &Panel, area: Area) {
        for (share, label) in panel.x.ticks(area.width as usize / 32) {
            let (x, y) = area.at((share, 0.0));
            self.line((x, y), (x, area.top), "#e4e4e4", 1.0);
            self.text((x, y + 16.0), GREY, r#"text-anchor="middle""#, &label);
        }
        for (share, label) in panel.y.ticks(area.height as usize / 24) {
            let (x, y) = area.at((0.0, share));
            self.line((x, y), (area.right(), y), "#e4e4e4", 1.0);
            self.text((x - 6.0, y + 4.0), GREY, r#"text-anchor="end""#, &label);
        }
        let Area { left, top, width, height } = area;
        let size = format!(r#"x="{left}" y="{top}" width="{width}" height="{height}""#);
        self.body += &format!("<rect {size} fill=\"none\" stroke=\"#999\"/>\n");
        self.text((left + width / 2.0, area.bottom() + 34.0), GREY, r#"text-anchor="middle""#, "FLOPs per byte");
        self.slanted((left - 42.0, top + height / 2.0), -90.0, GREY, "GFLOP/s");
    }

    fn slopes(&mut self, panel: &Panel, area: Area) {
        let mut slopes: Vec<_> = panel.slopes.iter().collect();
        slopes.sort_by(|a, b| a.gb_per_s.total_cmp(&b.gb_per_s));
        let mut baselines: Vec<f64> = Vec::new();
        for slope in &slopes {
            let ([from, to], colour) = (panel.slope_ends(slope).map(|end| area.at(end)), COLOURS[slope.level as usize]);
            self.roof(from, to, colour);
            // A label lies above its roof, or else below it, or else in the first free band further up.
            let angle = (to.1 - from.1).atan2(to.0 - from.0);
            let across = |(x, y): (f64, f64)| y * angle.cos() - x * angle.sin();
            let roofs: Vec<_> = slopes.iter().map(|other| across(area.at(panel.slope_ends(other)[0]))).collect();
            let is_free = |offset: &f64| {
                let baseline = across(from) + offset;
                !roofs.iter().any(|roof| (baseline - 10.0..baseline + 2.0).contains(roof))
                    && baselines.iter().all(|other| (other - baseline).abs() >= 12.0)
            };
            let offset = [-5.0, 14.0].into_iter().chain((6..80).map(|up| -f64::from(up))).find(is_free).unwrap_or(-5.0);
            baselines.push(across(from) + offset);
            let place = |along: f64, offset: f64| {
                (
                    from.0 + along * angle.cos() - offset * angle.sin(),
                    from.1 + along * angle.sin() + offset * angle.cos(),
                )
            };
            let length = CHARACTER * width(&slope.label) as f64;
            self.slanted(place(20.0 + length / 2.0, offset), angle.to_degrees(), colour, &slope.label);
            self.reserve(place(20.0, offset - 4.0), place(20.0 + length, offset - 4.0), 5.0);
        }
    }

    fn marks(&mut self, panel: &Panel, area: Area, with_names: bool) {
        let place = |mark: &Mark| area.at(panel.place(mark.intensity, mark.gflops));
        for mark in panel.marks.iter().rev() {
            let ((x, y), name) = (place(mark), kernel_name(&self.analysis.kernels[mark.kernel].name, 200));
            let (gflops, intensity, level) = (rounded(mark.gflops), rounded(mark.intensity), mark.level.name());
            let tip = escape(&format!("{name}: {gflops} GFLOP/s, {intensity} FLOPs per byte of {level}"));
            // The marks of inner levels are larger, so that they show behind those that share their place.
            let radius = if with_names { 3.5 + 1.5 * f64::from(mark.level as u8) } else { 4.0 };
            let paint = format!(r##"fill="{}" stroke="#fff" stroke-width="0.7""##, COLOURS[mark.level as usize]);
            self.body +=
                &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\" {paint}><title>{tip}</title></circle>\n");
            self.taken.push(Area::around((x, y), radius));
        }
        let mut crowds: Vec<((f64, f64), Vec<usize>)> = Vec::new();
        for marks in panel.marks.chunk_by(|a, b| a.kernel == b.kernel) {
            let (x, y) = place(&marks[0]);
            match crowds.iter_mut().find(|(at, _)| (at.0 - x).hypot(at.1 - y) < 4.0) {
                Some((_, kernels)) => kernels.push(marks[0].kernel),
                None => crowds.push(((x, y), vec![marks[0].kernel])),
            }
        }
        for (at, kernels) in crowds {
            let numbers = list_of_kernels(&kernels);
            let name = format!("{numbers} {}", kernel_name(&self.analysis.kernels[kernels[0]].name, 32));
            if !(with_names && kernels.len() == 1 && self.label(at, &name, area, 1)) {
                self.label(at, &numbers, area, 6);
            }
        }
    }

    /// Puts a label in the nearest free place, with a line to its point if that is not close.
    fn label(&mut self, (x, y): (f64, f64), text: &str, area: Area, rings: u8) -> bool {
        let (width, height) = (CHARACTER * width(text) as f64 + 2.0, 12.0);
        let directions =
            [(1.0, 0.0), (0.0, 1.0), (0.7, 0.7), (-0.7, 0.7), (-1.0, 0.0), (0.7, -0.7), (0.0, -1.0), (-0.7, -0.7)];
        for reach in (0..rings).map(|ring| 9.0 + 10.0 * f64::from(ring)) {
            for (dx, dy) in directions {
                let end = (x + dx * reach, y + dy * reach);
                let side = |direction: f64| if direction == 0.0 { 0.5 } else { f64::from(u8::from(direction < 0.0)) };
                let place = Area { left: end.0 - side(dx) * width, top: end.1 - side(dy) * height, width, height };
                if area.holds(place) && !self.taken.iter().any(|taken| taken.overlaps(place)) {
                    if reach > 9.0 {
                        self.line((x + 4.0 * dx, y + 4.0 * dy), end, GREY, 0.6);
                        self.reserve((x, y), end, 1.0);
                    }
                    let anchor = ["start", "middle", "end"][(2.0 * side(dx)) as usize];
                    self.text((end.0, place.bottom() - 2.0), INK, &format!("text-anchor=\"{anchor}\""), text);
                    self.taken.push(place);
                    return true;
                }
            }
        }
        false
    }

    fn roof(&mut self, from: (f64, f64), to: (f64, f64), colour: &str) {
        self.line(from, to, colour, 1.6);
        self.reserve(from, to, 1.0);
    }

    /// Keeps labels this far from a line.
    fn reserve(&mut self, from: (f64, f64), to: (f64, f64), reach: f64) {
        let steps = ((to.0 - from.0).hypot(to.1 - from.1) / 6.0).ceil().max(1.0);
        let along = |share: f64| (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1));
        self.taken.extend((0..=steps as u32).map(|step| Area::around(along(f64::from(step) / steps), reach)));
    }

    fn line(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str, width: f64) {
        let path = format!("M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}");
        self.body += &format!("<path d=\"{path}\" stroke=\"{colour}\" stroke-width=\"{width}\"/>\n");
    }

    fn slanted(&mut self, (x, y): (f64, f64), degrees: f64, colour: &str, text: &str) {
        let turn = format!(r#"text-anchor="middle" transform="rotate({degrees:.1} {x:.1} {y:.1})""#);
        self.text((x, y), colour, &turn, text);
    }

    fn text(&mut self, (x, y): (f64, f64), colour: &str, attributes: &str, text: &str) {
        self.body +=
            &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" fill=\"{colour}\" {attributes}>{}</text>\n", escape(text));
    }
}
