//! Flat, global, scratch and buffer instructions. Each is a micro-op that resolves and checks its addresses,
//! and one that transfers the data.

use wavetank_isa::{Encoding, Isa, Op, Operand, Part, sreg};

use super::operands::{Uniform, is_vector, register_count};
use super::{Lowered, Lowerer};
use crate::host::Handler;
use crate::meaning::atomic::{self, Atomic};
use crate::memory::{ADJACENT, Buffer, Element, Refusal, Shape};
use crate::micro_op::{Args, Cx, Flow, vector_handler};
use crate::native::Form;
use crate::value::Kind;
use crate::wave::{Row, first_lane};

/// The second half of an access.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub handler: Handler,
    pub form: Form,
    pub is_atomic: bool,
    pub shape: Shape,
    pub rows: [u16; 4],
    pub returned: u16,
    pub parameters: [u64; 2],
}

impl Transfer {
    pub fn load(bytes: u8, signed: bool, first_row: u16) -> Transfer {
        fn load<E: Element, const N: usize>() -> Handler {
            vector_handler!(|cx| {
                cx.env.memory.load::<E, N>(cx.host, cx.wave, &cx.args.src);
                Flow::Next
            })
        }
        let handler = match (bytes, signed) {
            (1, false) => load::<u8, 1>(),
            (1, true) => load::<i8, 1>(),
            (2, false) => load::<u16, 1>(),
            (2, true) => load::<i16, 1>(),
            (4, _) => load::<u32, 1>(),
            (8, _) => load::<u32, 2>(),
            (12, _) => load::<u32, 3>(),
            _ => load::<u32, 4>(),
        };
        let rows = [0, 1, 2, 3].map(|word| first_row + word);
        Transfer {
            handler,
            form: Form::Load { is_signed: signed },
            is_atomic: false,
            shape: Shape { bytes, write: false },
            rows,
            returned: 0,
            parameters: [0; 2],
        }
    }

    pub fn store(bytes: u8, rows: [u16; 4]) -> Transfer {
        fn store<E: Element, const N: usize>() -> Handler {
            vector_handler!(|cx| {
                cx.env.memory.store::<E, N>(cx.host, cx.wave, &cx.args.src);
                Flow::Next
            })
        }
        let handler = match bytes {
            1 => store::<u8, 1>(),
            2 => store::<u16, 1>(),
            4 => store::<u32, 1>(),
            8 => store::<u32, 2>(),
            12 => store::<u32, 3>(),
            _ => store::<u32, 4>(),
        };
        Transfer {
            handler,
            form: Form::Store,
            is_atomic: false,
            shape: Shape { bytes, write: true },
            rows,
            returned: 0,
            parameters: [0; 2],
        }
    }

    pub fn atomic(atomic: Atomic, [data, second]: [u16; 2], returned: u16) -> Transfer {
        let (shape, high) = (Shape { bytes: 4 * atomic.dwords as u8, write: true }, atomic.dwords - 1);
        Transfer {
            handler: atomic.handler,
            form: Form::Unknown,
            is_atomic: true,
            shape,
            rows: [data, data + high, second, second + high],
            returned,
            parameters: atomic.flushes,
        }
    }

    /// Outside LDS, a compare-and-swap has one data operand: the new value, then the expected one.
    pub fn memory_atomic(atomic: Atomic, data: u16, dwords: u16, returned: u16) -> Transfer {
        Transfer::atomic(atomic, [data + dwords.saturating_sub(atomic.dwords), data], returned)
    }
}

/// What the end of a load's or a store's name says.
#[derive(Clone, Copy)]
pub(super) struct Width {
    pub bytes: u8,
    signed: bool,
    /// The half of the register that a `d16` instruction uses.
    half: Option<u8>,
}

impl Width {
    pub fn parse(name: &str) -> Option<Width> {
        let (name, half) = match name.split_once("_d16") {
            Some((name, rest)) => (name, Some(u8::from(rest == "_hi"))),
            None => (name, None),
        };
        let (bytes, signed) = match name {
            "byte" | "ubyte" | "b8" | "u8" => (1, false),
            "sbyte" | "i8" => (1, true),
            "short" | "ushort" | "b16" | "u16" => (2, false),
            "sshort" | "i16" => (2, true),
            "dword" | "b32" => (4, false),
            "dwordx2" | "b64" => (8, false),
            "dwordx3" | "b96" => (12, false),
            "dwordx4" | "b128" => (16, false),
            _ => return None,
        };
        Some(Width { bytes, signed, half })
    }

    pub fn dwords(self) -> u16 {
        self.bytes.div_ceil(4).into()
    }
}

/// Emits both halves of an access.
pub(super) type Access<'l> = fn(&mut Lowerer<'l>, Transfer) -> Lowered;

impl<'l> Lowerer<'l> {
    pub(super) fn vector_memory(&mut self) -> Lowered {
        use Op::*;
        if matches!(self.instruction.op, BUFFER_WBINVL1 | BUFFER_WBINVL1_VOL | BUFFER_WBL2 | BUFFER_INVL2 | BUFFER_INV)
        {
            self.fence();
            return Ok(());
        }
        // `tfe` changes nothing: it reports a page of a sparse texture that is not resident, and there are none.
        let fields = self.memory_fields();
        let mut words = self.instruction.op.name().splitn(3, '_').skip(1);
        let (verb, rest) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        if let Some(suffix) = rest.strip_prefix("format_") {
            return self.buffer_format(suffix, verb == "store");
        }
        let width = Width::parse(rest.trim_start_matches("lds_")).ok_or_else(|| self.unsupported());
        match verb {
            "load" if fields.lds || rest.starts_with("lds_") => self.load_to_lds(width?),
            "load" => {
                let destination = self.load(width?, Self::access)?;
                if fields.glc || fields.scc {
                    self.notice_polling(destination);
                }
                Ok(())
            }
            "store" if rest.starts_with("lds_") => self.store_from_lds(),
            "store" => self.store(width?, Self::access),
            _ => self.memory_atomic(self.atomic(&atomic::lds_name(rest))?),
        }
    }

    /// Finds an operation by its name in the LDS instructions.
    pub(super) fn atomic(&self, name: &str) -> Lowered<Atomic> {
        atomic::meaning(name, self.context.mode, self.settings.isa).ok_or_else(|| self.unsupported())
    }

    pub(super) fn transfer(&mut self, transfer: Transfer) {
        let Transfer { handler, form, returned, rows, parameters: [first, second], .. } = transfer;
        self.emit(handler, Args { dst: returned, src: rows, form, imm: [first, second, 0], ..self.args() });
    }

    fn access(&mut self, transfer: Transfer) -> Lowered {
        self.resolve(&transfer)?;
        self.transfer(transfer);
        Ok(())
    }

    /// Returns the destination's first row.
    pub(super) fn load(&mut self, width: Width, access: Access<'l>) -> Lowered<u16> {
        let destination = self.registers(self.instruction.dst, width.dwords())?;
        let row = if width.half.is_some() { self.temporary_rows(1) } else { destination };
        access(self, Transfer::load(width.bytes, width.signed, row))?;
        if let Some(half) = width.half {
            self.deliver_half(row, half, destination);
        }
        Ok(destination)
    }

    /// With ECC a register is written whole, so the other half of a 16-bit load is cleared.
    pub(super) fn deliver_half(&mut self, row: u16, half: u8, destination: u16) {
        let part = Part::Word(half);
        let merged =
            if self.settings.sram_ecc { self.place(row, part, false) } else { self.insert(row, part, destination) };
        self.deliver(merged, destination, 1);
    }

    pub(super) fn store(&mut self, width: Width, access: Access<'l>) -> Lowered {
        let mut row = self.registers(self.instruction.src[0], width.dwords())?;
        if width.half == Some(1) {
            row = self.extract(row, Part::Word(1), false);
        }
        access(self, Transfer::store(width.bytes, [0, 1, 2, 3].map(|word| row + word)))
    }

    /// The rows for an atomic's old value, which are temporaries if the instruction does not return it.
    pub(super) fn returned_rows(&mut self, dwords: u16) -> Lowered<u16> {
        match self.instruction.dst {
            Operand::None => Ok(self.temporary_rows(dwords)),
            operand => self.registers(operand, dwords),
        }
    }

    fn memory_atomic(&mut self, atomic: Atomic) -> Lowered {
        let dwords = register_count(self.instruction.src[0]).max(atomic.dwords);
        let (data, returned) = (self.registers(self.instruction.src[0], dwords)?, self.returned_rows(atomic.dwords)?);
        self.access(Transfer::memory_atomic(atomic, data, dwords, returned))?;
        if self.instruction.dst != Operand::None {
            self.notice_polling(returned);
        }
        Ok(())
    }

    /// The lanes' LDS addresses follow one another from M0.
    pub(super) fn lds_access_at_m0(&mut self, transfer: Transfer) -> Lowered {
        let step = if transfer.shape.bytes > 4 { 16 } else { 4 };
        let mask = if self.settings.isa == Isa::Gfx950 { 0x3_fffc } else { 0xfffc };
        let addresses = self.lane_addresses(Uniform::slot(sreg::M0), mask, step);
        self.access_lds(transfer, addresses, self.memory_fields().offset as u32, ADJACENT);
        Ok(())
    }

    fn load_to_lds(&mut self, width: Width) -> Lowered {
        let row = self.temporary_rows(width.dwords());
        self.access(Transfer::load(width.bytes, width.signed, row))?;
        self.lds_access_at_m0(Transfer::store(width.bytes.max(4), [0, 1, 2, 3].map(|word| row + word)))
    }

    fn store_from_lds(&mut self) -> Lowered {
        let row = self.temporary_rows(1);
        self.lds_access_at_m0(Transfer::load(4, false, row))?;
        self.access(Transfer::store(4, [row; 4]))
    }

    /// Lets others run if the wave keeps finding the same value, in `row`, at the same place.
    pub(super) fn notice_polling(&mut self, row: u16) {
        let handler = Handler::scalar(|cx| {
            let value = cx.source(0)[first_lane(cx.lanes())];
            let fingerprint = cx.env.memory.fingerprint() ^ cx.args.imm[0].rotate_left(16) ^ u64::from(value) << 32;
            if cx.wave.polls.is_stale(fingerprint) { Flow::Wait } else { Flow::Next }
        });
        self.emit(handler, Args { src: [row; 4], imm: [self.pc, 0, 0], ..self.args() });
    }

    fn resolve(&mut self, transfer: &Transfer) -> Lowered {
        let (fields, shape) = (self.memory_fields(), transfer.shape);
        if matches!(self.instruction.encoding, Encoding::Mubuf | Encoding::Mtbuf) {
            return self.resolve_buffer(transfer);
        }
        let is_wide = self.instruction.encoding != Encoding::Scratch && fields.base == Operand::None;
        let row = match fields.vaddr {
            Operand::None => self.broadcast(Uniform::ZERO, 1 + u16::from(is_wide)),
            vaddr => self.registers(vaddr, 1 + u16::from(is_wide))?,
        };
        let handler = match self.instruction.encoding {
            Encoding::Scratch => vector_handler!(|cx| {
                let (offset, lanes) = (cx.scalar(0).wrapping_add(cx.args.imm[1] as u32), cx.lanes());
                let (addresses, scratch) = (&cx.wave.rows[usize::from(cx.args.src[2])], &mut cx.wave.scratch);
                let outcome = cx.env.memory.begin(cx.args.shape).in_scratch(cx.host, scratch, addresses, offset, lanes);
                cx.resolved(outcome)
            }),
            Encoding::Flat => vector_handler!(|cx| {
                let (row, offset, lanes) = (usize::from(cx.args.src[2]), cx.args.imm[1] as u32, cx.lanes());
                let (addresses, scratch) = ((&cx.wave.rows[row], &cx.wave.rows[row + 1]), &mut cx.wave.scratch);
                let outcome =
                    cx.env.memory.begin(cx.args.shape).in_any_space(cx.host, scratch, addresses, offset, lanes);
                cx.resolved(outcome)
            }),
            _ if is_wide => vector_handler!(|cx| {
                let (addresses, lanes) = ((cx.wave.row(cx.args.src[2]), cx.wave.row(cx.args.src[2] + 1)), cx.lanes());
                let outcome = cx.env.memory.begin(cx.args.shape).in_global(cx.host, addresses, cx.args.imm[1], lanes);
                cx.resolved(outcome)
            }),
            _ => vector_handler!(|cx| {
                let (base, lanes) = (cx.pair(0).wrapping_add(cx.args.imm[1]), cx.lanes());
                let offsets = (cx.wave.row(cx.args.src[2]), &Row::ZERO);
                let outcome = cx.env.memory.begin(cx.args.shape).in_global(cx.host, offsets, base, lanes);
                cx.resolved(outcome)
            }),
        };
        let sources = [self.uniform(fields.base, Kind::Uint64)?, Uniform::constant(i64::from(fields.offset) as u64)];
        if self.instruction.encoding == Encoding::Global {
            self.shortcut_in_global(transfer, (row, is_wide), Uniform { constant: sources[1].constant, ..sources[0] });
        }
        self.emit(handler, Args { src: [row; 4], shape, ..self.args() }.with_scalars(sources));
        if self.instruction.encoding == Encoding::Global {
            self.describe(Form::InGlobal { is_wide });
        }
        Ok(())
    }

    fn resolve_buffer(&mut self, transfer: &Transfer) -> Lowered {
        let handler = vector_handler!(|mut cx| {
            let shape = cx.args.shape;
            let outcome = resolve_in_buffer(&mut cx, shape);
            cx.resolved(outcome)
        });
        let args = self.buffer_args(transfer.shape, ALL_OR_NOTHING * u16::from(transfer.is_atomic))?;
        self.emit(handler, args);
        if args.src[3] == HAS_OFFSET {
            self.describe(Form::InBuffer);
        }
        Ok(())
    }

    /// The arguments that `resolve_in_buffer` reads.
    pub(super) fn buffer_args(&mut self, shape: Shape, flags: u16) -> Lowered<Args> {
        let fields = self.memory_fields();
        let dwords = u16::from(fields.idxen) + u16::from(fields.offen);
        let row = if dwords > 0 || is_vector(fields.vaddr) { self.registers(fields.vaddr, dwords)? } else { 0 };
        let flags = flags + HAS_INDEX * u16::from(fields.idxen) + HAS_OFFSET * u16::from(fields.offen);
        let resource = Uniform { constant: fields.offset as u64, ..self.uniform(fields.base, Kind::Uint64)? };
        let sources = [self.uniform(fields.soffset, Kind::Int32)?, resource];
        Ok(Args { src: [0, 0, row, flags], shape, ..self.args() }.with_scalars(sources))
    }
}

const HAS_INDEX: u16 = 1;
const HAS_OFFSET: u16 = 2;
pub(super) const ALL_OR_NOTHING: u16 = 4;
pub(super) const FORMATTED: u16 = 8;

#[inline(always)]
pub(super) fn resolve_in_buffer(cx: &mut Cx, shape: Shape) -> Result<(), Refusal> {
    let (row, flags, lanes) = (usize::from(cx.args.src[2]), cx.args.src[3], cx.lanes());
    let has_index = flags & HAS_INDEX != 0;
    let buffer = Buffer {
        resource: [0, 1, 2, 3].map(|word| cx.wave.scalars[usize::from(cx.args.src[1] as u8) + word]),
        scalar_offset: cx.scalar(0),
        index: has_index.then(|| &cx.wave.rows[row]),
        offset: if flags & HAS_OFFSET != 0 { &cx.wave.rows[row + usize::from(has_index)] } else { &Row::ZERO },
        instruction_offset: cx.args.imm[1] as u32,
        all_or_nothing: flags & ALL_OR_NOTHING != 0,
        formatted: flags & FORMATTED != 0,
    };
    cx.env.memory.begin(shape).in_buffer(cx.host, &mut cx.wave.scratch, &buffer, lanes)
}
