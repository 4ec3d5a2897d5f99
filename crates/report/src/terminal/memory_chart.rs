//! Draws the memory chart's table as a diagram: a box for each unit, and an arrow for the requests between them.

use wavetank_analysis::Table;

use super::canvas::Canvas;
use super::page::{Ink, Line};
use crate::number::{BLANK, compact};

/// A label, the row of the table that it shows, and what follows the number.
type Figure = (&'static str, &'static str, &'static str);

const COMPUTE_UNITS: [&[Figure]; 4] = [
    &[
        ("Active CUs", "Active CUs", ""),
        ("All CUs", "Num CUs", ""),
        ("Occupancy", "Wavefront Occupancy", ""),
        ("Wave life", "Wave Life", ""),
        ("Waves", "Wavefronts", ""),
    ],
    &[
        ("Groups", "Workgroups", ""),
        ("VGPRs", "VGPR", ""),
        ("SGPRs", "SGPR", ""),
        ("LDS size", "LDS Allocation", ""),
        ("Scratch", "Scratch Allocation", ""),
    ],
    &[("VALU", "VALU", ""), ("MFMA", "MFMA", ""), ("SALU", "SALU", ""), ("Branch", "BR", "")],
    &[("VMEM", "VMEM", ""), ("SMEM", "SMEM", ""), ("LDS", "LDS", ""), ("GWS", "GWS", "")],
];

/// A unit that the compute units use directly.
struct Near {
    name: &'static str,
    requests: &'static [Figure],
    inside: &'static [Figure],
    to_l2: &'static [Figure],
}

const NEAR: [Near; 4] = [
    Near {
        name: "Vector L1",
        requests: &[("Read", "VL1 Rd", ""), ("Write", "VL1 Wr", ""), ("Atomic", "VL1 Atomic", "")],
        inside: &[
            ("Hit", "VL1 Hit", "%"),
            ("Latency", "VL1 Lat", ""),
            ("Coalesced", "VL1 Coalesce", "%"),
            ("Stalled", "VL1 Stall", "%"),
        ],
        to_l2: &[("Read", "VL1_L2 Rd", ""), ("Write", "VL1_L2 Wr", ""), ("Atomic", "VL1_L2 Atomic", "")],
    },
    Near {
        name: "Scalar L1",
        requests: &[("Read", "sL1D Rd", "")],
        inside: &[("Hit", "sL1D Hit", "%"), ("Latency", "sL1D Lat", "")],
        to_l2: &[("Read", "sL1D_L2 Rd", ""), ("Write", "sL1D_L2 Wr", ""), ("Atomic", "sL1D_L2 Atomic", "")],
    },
    Near {
        name: "Instruction L1",
        requests: &[("Fetch", "IL1 Fetch", "")],
        inside: &[("Hit", "IL1 Hit", "%"), ("Latency", "IL1 Lat", "")],
        to_l2: &[("Read", "IL1_L2 Rd", "")],
    },
    Near {
        name: "LDS",
        requests: &[("Access", "LDS Req", "")],
        inside: &[("Busy", "LDS Util", "%"), ("Latency", "LDS Latency", "")],
        to_l2: &[],
    },
];

const L2: [&[Figure]; 3] = [
    &[("Read", "L2 Rd", ""), ("Write", "L2 Wr", "")],
    &[("Atomic", "L2 Atomic", ""), ("Hit", "L2 Hit", "%")],
    &[("Rd latency", "L2 Rd Lat", ""), ("Wr latency", "L2 Wr Lat", "")],
];
const TO_FABRIC: &[Figure] =
    &[("Read", "Fabric_L2 Rd", ""), ("Write", "Fabric_L2 Wr", ""), ("Atomic", "Fabric_L2 Atomic", "")];
const FABRIC: [&[Figure]; 3] = [
    &[("Rd latency", "Fabric Rd Lat", "")],
    &[("Wr latency", "Fabric Wr Lat", "")],
    &[("Atomic lat", "Fabric Atomic Lat", "")],
];
const TO_HBM: &[Figure] = &[("Read", "HBM Rd", ""), ("Write", "HBM Wr", "")];

pub const NARROWEST: usize = 80;
const ROWS: usize = 32;

struct Diagram<'a> {
    table: &'a Table,
    canvas: Canvas,
    /// The width of each of the four lanes.
    lane: usize,
}

pub fn draw(table: &Table, page_width: usize) -> Vec<Line> {
    let lane = (page_width / 4).clamp(NARROWEST / 4, 24);
    let mut diagram = Diagram { table, canvas: Canvas::new(4 * lane, ROWS), lane };
    diagram.unit("Compute units", 0, 0, 5, &COMPUTE_UNITS);
    diagram.unit("L2", 0, 19, 2, &L2);
    diagram.unit("Fabric", 0, 26, 1, &FABRIC);
    for (lane, near) in NEAR.iter().enumerate() {
        diagram.unit(near.name, lane, 10, 4, &[near.inside]);
        diagram.arrow(lane, 6, 3, near.requests);
        if !near.to_l2.is_empty() {
            diagram.arrow(lane, 15, 3, near.to_l2);
        }
    }
    diagram.arrow(1, 22, 3, TO_FABRIC);
    diagram.arrow(1, 28, 2, TO_HBM);
    diagram.canvas.put(lane + 1, 31, "HBM", Ink::Bold);
    diagram.canvas.lines().collect()
}

impl Diagram<'_> {
    /// A box that takes a lane for each of its lists of figures.
    fn unit(&mut self, name: &str, lane: usize, top: usize, rows: usize, lists: &[&[Figure]]) {
        let (left, inner) = (lane * self.lane, lists.len() * self.lane - 2);
        self.canvas.put(left, top, &format!("┌{}┐", "─".repeat(inner)), Ink::Dim);
        self.canvas.put(left + 1, top, &format!(" {name} "), Ink::Bold);
        for row in 1..=rows {
            self.canvas.put(left, top + row, &format!("│{:inner$}│", ""), Ink::Dim);
        }
        self.canvas.put(left, top + rows + 1, &format!("└{}┘", "─".repeat(inner)), Ink::Dim);
        for (at, figures) in lists.iter().enumerate() {
            self.figures(lane + at, 2, top + 1, figures);
        }
    }

    /// Leaves the edge of a box in row `from`, and runs down beside its figures.
    fn arrow(&mut self, lane: usize, from: usize, rows: usize, figures: &[Figure]) {
        let column = lane * self.lane + 2;
        self.canvas.put(column, from, "┬", Ink::Dim);
        for row in 1..=rows {
            self.canvas.put(column, from + row, if row == rows { "▼" } else { "│" }, Ink::Cyan);
        }
        self.figures(lane, 4, from + 1, figures);
    }

    fn figures(&mut self, lane: usize, indent: usize, top: usize, figures: &[Figure]) {
        let left = lane * self.lane;
        for (at, (label, name, suffix)) in figures.iter().enumerate() {
            let row = self.table.rows.iter().find(|row| row.name.eq_ignore_ascii_case(name));
            let cell = row.and_then(|row| row.cells.first());
            let is_impossible = cell.is_some_and(|cell| cell.impossible.is_some());
            let value = cell.and_then(|cell| cell.number()).map_or(BLANK.into(), |value| compact(value) + suffix);
            let (value, ink) = if is_impossible { (format!("!{value}"), Ink::Red) } else { (value, Ink::Plain) };
            self.canvas.put(left + indent, top + at, label, Ink::Dim);
            self.canvas.put((left + self.lane - 2).saturating_sub(value.chars().count()), top + at, &value, ink);
        }
    }
}
