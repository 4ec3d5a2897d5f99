//! Shapes, and where each element lies, from the formulas and tables of AMD's manuals.

use std::collections::HashMap;
use std::fs;

use wavetank_isa::{Class, Isa, Op};

use super::arithmetic::Format;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub op: Op,
    pub isa: Isa,
    pub size: usize,
    pub depth: usize,
    pub blocks: usize,
    pub a: Format,
    pub b: Format,
}

/// A lane, and the number of an item in it.
pub type Place = (usize, usize);

impl Shape {
    pub fn all_on(isa: Isa) -> impl Iterator<Item = Shape> {
        let multiplies = move |op: &&Op| op.class() == Class::Matrix && op.exists_on(isa) && op.name().contains('x');
        Op::ALL.iter().filter(multiplies).map(move |&op| Shape::new(op, isa))
    }

    fn new(op: Op, isa: Isa) -> Shape {
        let name = op.name();
        let dimensions = name.split('_').find(|word| word.contains('x')).unwrap();
        let numbers: Vec<usize> = dimensions.split(char::is_alphabetic).take(3).map(|n| n.parse().unwrap()).collect();
        let (size, depth) = (numbers[0], numbers[2]);
        let (fp8, bf8) =
            if isa == Isa::Gfx950 { (Format::FP8, Format::BF8) } else { (Format::FP8_FNUZ, Format::BF8_FNUZ) };
        let endings = [
            ("f64", Format::F64),
            ("xf32", Format::XF32),
            ("f32", Format::F32),
            ("bf16", Format::BF16),
            ("1k", Format::BF16),
            ("f16", Format::F16),
            ("i8", Format::I8),
            ("fp8", fp8),
            ("bf8", bf8),
            ("f8f6f4", fp8),
        ];
        let last = |name: &str| endings.iter().find(|(ending, _)| name.ends_with(ending)).map(|found| found.1);
        let b = last(name).unwrap();
        let a = last(&name[..name.len() - 4]).unwrap_or(b);
        let has_blocks = match b {
            Format::F32 => depth == 1,
            Format::BF16 if name.ends_with("bf16") && !isa.is_cdna3_or_later() => depth == 2,
            Format::F16 | Format::BF16 | Format::I8 => depth == 4,
            _ => false,
        };
        let blocks = if has_blocks {
            64 / size
        } else if size == 4 {
            4
        } else {
            1
        };
        Shape { op, isa, size, depth, blocks, a, b }
    }

    pub fn is_sparse(&self) -> bool {
        self.op.name().contains("smfmac")
    }

    pub fn is_mixed(&self) -> bool {
        self.op.name().ends_with("f8f6f4")
    }

    pub fn is_scaled(&self) -> bool {
        self.op.name().contains("scale")
    }

    /// The stored elements in a row of A.
    pub fn terms(&self) -> usize {
        if self.is_sparse() { self.depth / 2 } else { self.depth }
    }

    pub fn result_bits(&self) -> usize {
        self.a.bits().max(32)
    }

    /// Of A, B and the result.
    pub fn registers(&self) -> [usize; 3] {
        [self.terms() * self.a.bits(), self.depth * self.b.bits(), self.size * self.result_bits()]
            .map(|bits| bits * self.size * self.blocks / (64 * 32))
    }

    fn input(&self, depth: usize, format: Format, block: usize, line: usize, k: usize) -> Place {
        let per_lane = depth * self.size * self.blocks / 64;
        if per_lane * format.bits() == 256 {
            let (lane, item) = self.input(depth / 2, format, block, line, k % (depth / 2));
            return (lane, item + k / (depth / 2) * per_lane / 2);
        }
        (line + self.size * (block + self.blocks * (k / per_lane)), k % per_lane)
    }

    pub fn left(&self, block: usize, row: usize, term: usize) -> Place {
        self.input(self.terms(), self.a, block, row, term)
    }

    pub fn right(&self, block: usize, column: usize, k: usize) -> Place {
        self.input(self.depth, self.b, block, column, k)
    }

    pub fn result(&self, block: usize, row: usize, column: usize) -> Place {
        if self.a == Format::F64 {
            return (column + self.size * block + 16 * (row % 4), row / 4);
        }
        let blocks_per_item = 64usize.div_ceil(self.size * self.size / 4);
        let rows_per_item = 64 / blocks_per_item / self.size;
        let groups = self.size / (4 * rows_per_item);
        (
            column + self.size * (row / 4 % rows_per_item + rows_per_item * (block % blocks_per_item)),
            row % 4 + 4 * (row / (4 * rows_per_item) + groups * (block / blocks_per_item)),
        )
    }
}

/// The other tests hold the engine to these formulas.
#[test]
fn formulas_agree_with_the_matrix_instruction_calculator() {
    let Some(folder) = wavetank_testkit::reference("mfma") else { return };
    let table = |name: &str| -> Vec<Vec<String>> {
        let text = fs::read_to_string(folder.join(name)).unwrap();
        text.lines().skip(1).map(|line| line.split(',').map(str::to_owned).collect()).collect()
    };
    let numbers = |fields: &[String]| -> Vec<usize> { fields.iter().map(|field| field.parse().unwrap()).collect() };
    let mut layouts: HashMap<String, Vec<Vec<usize>>> = HashMap::new();
    for row in table("layouts.csv") {
        layouts.entry(row[0].clone()).or_default().push(numbers(&row[1..]));
    }
    for (file, isa) in [("cdna1.csv", Isa::Gfx908), ("cdna2.csv", Isa::Gfx90a), ("cdna3.csv", Isa::Gfx942)] {
        let instructions = table(file);
        assert_eq!(instructions.len(), Shape::all_on(isa).count());
        for instruction in instructions {
            let shape = Shape::new(Op::by_name(&instruction[0]).unwrap(), isa);
            assert_eq!(numbers(&instruction[1..5]), [shape.size, shape.size, shape.depth, shape.blocks], "{shape:?}");
            for key in instruction[16..].iter().filter(|key| !key.is_empty()) {
                for element in &layouts[key] {
                    let [block, row, column, lane, register, bit, _] = element[..] else { panic!("{element:?}") };
                    let ((our_lane, item), bits) = match &key[..1] {
                        "A" => (shape.left(block, row, column), shape.a.bits()),
                        "S" => (shape.left(block, row, column / 4 * 2), shape.a.bits()),
                        "I" => (shape.left(block, row, column / 4 * 2), 2),
                        "B" => (shape.right(block, column, row), shape.b.bits()),
                        _ => (shape.result(block, row, column), shape.result_bits()),
                    };
                    assert_eq!((our_lane, item * bits), (lane, 32 * register + bit), "{} {key} {element:?}", shape.op);
                }
            }
        }
    }
}
