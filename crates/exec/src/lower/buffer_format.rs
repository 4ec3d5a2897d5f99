//! Buffer loads and stores that convert their data. The resource may hold the format, so even the size of the
//! access is known only when it runs. Compute code rarely has them, and they take the plainest path.

use wavetank_isa::{Encoding, Op, Part};

use super::vector_memory::{ALL_OR_NOTHING, FORMATTED, Transfer, resolve_in_buffer};
use super::{Lowered, Lowerer};
use crate::fault::Cause;
use crate::host::Handler;
use crate::memory::{Format, Shape};
use crate::micro_op::{Cx, Flow};
use crate::wave::{LANES, Row};

/// What the handlers are told besides the address, in their last immediate.
#[derive(Clone, Copy)]
struct Conversion {
    /// The instruction's own format, as the last word of a resource. Zero if it has none.
    typed: u32,
    /// Its place in `Op::ALL`.
    op: u16,
    components: u8,
    d16: bool,
}

impl Conversion {
    fn to_bits(self) -> u64 {
        u64::from(self.typed) | u64::from(self.op) << 32 | u64::from(self.components) << 48 | u64::from(self.d16) << 56
    }

    fn from_bits(bits: u64) -> Conversion {
        Conversion { typed: bits as u32, op: (bits >> 32) as u16, components: (bits >> 48) as u8, d16: bits >> 56 != 0 }
    }
}

/// Moves components between memory and the four temporary rows from `dst`, one in each.
fn convert(mut cx: Cx) -> Flow {
    let Conversion { typed, op, components, d16 } = Conversion::from_bits(cx.args.imm[2]);
    let word = if typed != 0 { typed } else { cx.wave.scalar(cx.args.src[1] as u8 + 3) };
    let Some(format) = Format::new(word, d16) else {
        let (op, feature) = (Op::ALL[usize::from(op)], Some("a reserved buffer format"));
        return cx.fail(Cause::Unsupported { op, feature }, None);
    };
    let (shape, rows) = (Shape { bytes: format.bytes(), ..cx.args.shape }, [0, 1, 2, 3].map(|row| cx.args.dst + row));
    let mut elements = [0; LANES];
    if shape.write {
        elements =
            std::array::from_fn(|lane| format.pack(&rows.map(|row| cx.wave.row(row)[lane])[..components.into()]));
    }
    if shape.bytes != 0 {
        if let Err(refusal) = resolve_in_buffer(&mut cx, shape) {
            return cx.resolved(Err(refusal));
        }
        cx.env.memory.move_elements(&mut elements);
    }
    if !shape.write {
        for (component, &row) in rows[..components.into()].iter().enumerate() {
            *cx.wave.row_mut(row) = Row::from_fn(|lane| format.unpack(elements[lane], component));
        }
    }
    Flow::Next
}

impl Lowerer<'_> {
    /// `suffix` is what follows `format_` in the name.
    pub(super) fn buffer_format(&mut self, suffix: &str, write: bool) -> Lowered {
        let (fields, d16, is_high) = (self.memory_fields(), suffix.contains("d16"), suffix.contains("_hi"));
        let components = suffix.rsplit('_').next().unwrap_or_default().len() as u16;
        let per_register = if d16 { 2 } else { 1 };
        let conversion = Conversion {
            typed: if self.instruction.encoding == Encoding::Mtbuf {
                Format::word(fields.dfmt, fields.nfmt)
            } else {
                0
            },
            op: Op::ALL.iter().position(|&op| op == self.instruction.op).unwrap_or_default() as u16,
            components: components as u8,
            d16,
        };
        let mut args = self.buffer_args(Shape { bytes: 0, write }, FORMATTED | ALL_OR_NOTHING)?;
        let rows = self.rows;
        (args.dst, args.imm[2]) = (rows, conversion.to_bits());
        if write {
            let data = self.registers(self.instruction.src[0], components.div_ceil(per_register))?;
            for component in 0..components {
                let row = self.copy(data + component / per_register, 1);
                if is_high || component % per_register == 1 {
                    self.extract(row, Part::Word(1), false);
                }
            }
            self.emit(Handler::scalar(convert), args);
            return Ok(());
        }
        self.temporary_rows(components);
        self.emit(Handler::scalar(convert), args);
        if fields.lds {
            return self.lds_access_at_m0(Transfer::store(4, [rows; 4]));
        }
        let destination = self.registers(self.instruction.dst, components.div_ceil(per_register))?;
        for component in (0..components).step_by(per_register.into()) {
            let (row, register) = (rows + component, destination + component / per_register);
            if d16 && component + 1 == components {
                self.deliver_half(row, is_high.into(), register);
            } else {
                let whole = if d16 { self.insert(row + 1, Part::Word(1), row) } else { row };
                self.deliver(whole, register, 1);
            }
        }
        Ok(())
    }
}
