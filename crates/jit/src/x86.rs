//! Encodes the x86-64 instructions that the compiler uses.

use foldhash::HashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Gpr(pub u8);

pub(crate) const RAX: Gpr = Gpr(0);
pub(crate) const RCX: Gpr = Gpr(1);
pub(crate) const RDX: Gpr = Gpr(2);
pub(crate) const RBX: Gpr = Gpr(3);
pub(crate) const RSP: Gpr = Gpr(4);
pub(crate) const RBP: Gpr = Gpr(5);
pub(crate) const RSI: Gpr = Gpr(6);
pub(crate) const RDI: Gpr = Gpr(7);
pub(crate) const R12: Gpr = Gpr(12);
pub(crate) const R13: Gpr = Gpr(13);
pub(crate) const R14: Gpr = Gpr(14);
pub(crate) const R15: Gpr = Gpr(15);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Ymm(pub u8);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Mem {
    base: Gpr,
    index: Option<(Gpr, u8)>,
    displacement: i32,
}

impl Mem {
    pub fn at(base: Gpr, displacement: i32) -> Mem {
        Mem { base, index: None, displacement }
    }

    pub fn indexed(self, index: Gpr, scale: u8) -> Mem {
        Mem { index: Some((index, scale)), ..self }
    }

    pub fn plus(self, bytes: usize) -> Mem {
        Mem { displacement: self.displacement + bytes as i32, ..self }
    }
}

/// The operand that may be in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rm {
    Register(u8),
    Memory(Mem),
    /// It is kept after the code.
    Constant([u32; 8]),
}

impl From<Gpr> for Rm {
    fn from(register: Gpr) -> Rm {
        Rm::Register(register.0)
    }
}

impl From<Ymm> for Rm {
    fn from(register: Ymm) -> Rm {
        Rm::Register(register.0)
    }
}

impl From<Mem> for Rm {
    fn from(memory: Mem) -> Rm {
        Rm::Memory(memory)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Size {
    Byte = 1,
    Word = 2,
    Dword = 4,
    Qword = 8,
}

#[derive(Clone, Copy)]
pub(crate) enum Alu {
    Add,
    Or,
    Adc,
    Sbb,
    And,
    Sub,
    Xor,
    Cmp,
}

#[derive(Clone, Copy)]
pub(crate) enum Shift {
    Left = 4,
    Right = 5,
    Signed = 7,
}

#[derive(Clone, Copy)]
pub(crate) enum Condition {
    Overflow = 0,
    Below = 2,
    AboveOrEqual,
    Zero,
    NotZero,
    BelowOrEqual,
    Above,
    Less = 12,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

/// An instruction with a VEX prefix, which has 256 bits unless it is made `narrow`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Vex {
    /// 0, or 1 for 66, 2 for F3 and 3 for F2.
    prefix: u8,
    /// 1 for 0F, 2 for 0F38 and 3 for 0F3A.
    map: u8,
    opcode: u8,
    w: bool,
    is_long: bool,
}

impl Vex {
    pub const fn new(prefix: u8, map: u8, opcode: u8) -> Vex {
        Vex { prefix, map, opcode, w: false, is_long: true }
    }

    pub const fn with_w(self, w: bool) -> Vex {
        Vex { w, ..self }
    }

    pub const fn narrow(self) -> Vex {
        Vex { is_long: false, ..self }
    }

    /// Another instruction of the same family.
    pub const fn plus(self, step: u8) -> Vex {
        Vex { opcode: self.opcode + step, ..self }
    }
}

pub(crate) mod avx {
    use super::Vex;

    pub const LOAD: Vex = Vex::new(0, 1, 0x10);
    pub const STORE: Vex = Vex::new(0, 1, 0x11);
    pub const SIGNS: Vex = Vex::new(0, 1, 0x50);
    pub const TEST: Vex = Vex::new(1, 2, 0x17);
    pub const BLEND_DWORDS: Vex = Vex::new(1, 3, 0x02);
    pub const BLEND_BY_SIGN: Vex = Vex::new(1, 3, 0x4a);
    pub const INSERT_HALF: Vex = Vex::new(1, 3, 0x38);
    pub const EXTRACT_HALF: Vex = Vex::new(1, 3, 0x39);
    pub const ADD: Vex = Vex::new(1, 1, 0xfe);
    pub const SUB: Vex = Vex::new(1, 1, 0xfa);
    pub const AND: Vex = Vex::new(1, 1, 0xdb);
    pub const AND_NOT: Vex = Vex::new(1, 1, 0xdf);
    pub const OR: Vex = Vex::new(1, 1, 0xeb);
    pub const XOR: Vex = Vex::new(1, 1, 0xef);
    pub const EQUAL: Vex = Vex::new(1, 1, 0x76);

    pub const fn broadcast(bytes: u8) -> Vex {
        Vex::new(1, 2, [0x78, 0x79, 0x58, 0x59][bytes.ilog2() as usize])
    }

    /// Makes dwords of bytes or of words.
    pub const fn extend(bytes: u8, is_signed: bool) -> Vex {
        Vex::new(1, 2, if is_signed { 0x1f } else { 0x2f } + 2 * bytes)
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Label(usize);

type Postponed = Box<dyn FnOnce(&mut Assembler)>;

#[derive(Default)]
pub(crate) struct Assembler {
    bytes: Vec<u8>,
    labels: Vec<usize>,
    /// Where a distance goes, what it is from, and what it is to.
    distances: Vec<(usize, usize, Label)>,
    constants: HashMap<[u32; 8], Label>,
    postponed: Vec<Postponed>,
    /// Something could not be compiled, so the bytes must not run.
    pub is_spoilt: bool,
}

impl Assembler {
    pub fn position(&self) -> usize {
        self.bytes.len()
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(usize::MAX);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.bytes.len();
    }

    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// For code that seldom runs, which comes after the rest.
    pub fn out_of_line(&mut self, emit: impl FnOnce(&mut Assembler) + 'static) {
        self.postponed.push(Box::new(emit));
    }

    pub fn finish(mut self) -> Option<Vec<u8>> {
        const TRAP: u8 = 0xcc;
        std::mem::take(&mut self.postponed).into_iter().for_each(|emit| emit(&mut self));
        self.bytes.resize(self.bytes.len().next_multiple_of(64), TRAP);
        for (constant, label) in std::mem::take(&mut self.constants) {
            self.bind(label);
            self.bytes.extend(constant.iter().flat_map(|dword| dword.to_le_bytes()));
        }
        for (place, from, Label(label)) in self.distances {
            assert!(self.labels[label] != usize::MAX, "a label was never bound");
            let distance = self.labels[label].wrapping_sub(from) as i32;
            self.bytes[place..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        (!self.is_spoilt).then_some(self.bytes)
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn distance(&mut self, to: Label, trailing: usize) {
        self.distances.push((self.position(), self.position() + 4 + trailing, to));
        self.raw(&[0; 4]);
    }

    /// The fourth bits of the register, the index and the base.
    fn extensions(register: u8, rm: &Rm) -> u8 {
        let (index, base) = match *rm {
            Rm::Register(number) => (0, number),
            Rm::Memory(Mem { base, index, .. }) => (index.map_or(0, |(index, _)| index.0), base.0),
            Rm::Constant(_) => (0, 0),
        };
        register >> 3 << 2 | index >> 3 << 1 | base >> 3
    }

    fn operands(&mut self, register: u8, rm: Rm, immediate: &[u8]) {
        let register = (register % 8) << 3;
        match rm {
            Rm::Register(number) => self.raw(&[0xc0 | register | (number % 8)]),
            Rm::Memory(Mem { base: Gpr(base), index, displacement }) => {
                let is_short = i8::try_from(displacement).is_ok();
                let mode = register | if is_short { 0x40 } else { 0x80 };
                match index.or((base % 8 == RSP.0).then_some((RSP, 1))) {
                    Some((Gpr(index), scale)) => {
                        self.raw(&[mode | 4, (scale.ilog2() as u8) << 6 | (index % 8) << 3 | (base % 8)]);
                    }
                    None => self.raw(&[mode | (base % 8)]),
                }
                self.raw(&displacement.to_le_bytes()[..if is_short { 1 } else { 4 }]);
            }
            Rm::Constant(constant) => {
                let label = self.constants.get(&constant).copied().unwrap_or_else(|| self.label());
                self.constants.insert(constant, label);
                self.raw(&[register | 5]);
                self.distance(label, immediate.len());
            }
        }
        self.raw(immediate);
    }

    /// `opcode` is that for a dword. A byte must be in memory or in one of the first four registers.
    pub fn plain(&mut self, size: Size, opcode: &[u8], register: u8, rm: impl Into<Rm>, immediate: &[u8]) {
        let rm = rm.into();
        if size == Size::Word {
            self.raw(&[0x66]);
        }
        let rex = u8::from(size == Size::Qword) << 3 | Self::extensions(register, &rm);
        if rex != 0 {
            self.raw(&[0x40 | rex]);
        }
        match size {
            Size::Byte => self.raw(&[opcode[0] - 1]),
            _ => self.raw(opcode),
        }
        self.operands(register, rm, immediate);
    }

    /// `second` is zero where there is no such operand.
    pub fn vex(&mut self, vex: Vex, register: u8, second: u8, rm: impl Into<Rm>, immediate: &[u8]) {
        let rm = rm.into();
        let (extensions, last) =
            (Self::extensions(register, &rm), (!second & 15) << 3 | u8::from(vex.is_long) << 2 | vex.prefix);
        if vex.map == 1 && !vex.w && extensions & 3 == 0 {
            self.raw(&[0xc5, !extensions >> 2 << 7 | last, vex.opcode]);
        } else {
            self.raw(&[0xc4, !extensions << 5 | vex.map, u8::from(vex.w) << 7 | last, vex.opcode]);
        }
        self.operands(register, rm, immediate);
    }

    pub fn unary(&mut self, vex: Vex, dst: Ymm, source: impl Into<Rm>) {
        self.vex(vex, dst.0, 0, source, &[]);
    }

    pub fn binary(&mut self, vex: Vex, dst: Ymm, first: Ymm, second: impl Into<Rm>) {
        self.vex(vex, dst.0, first.0, second, &[]);
    }

    pub fn load(&mut self, size: Size, dst: Gpr, source: impl Into<Rm>) {
        self.plain(size, &[0x8b], dst.0, source, &[]);
    }

    pub fn store(&mut self, size: Size, dst: impl Into<Rm>, source: Gpr) {
        self.plain(size, &[0x89], source.0, dst, &[]);
    }

    /// It leaves the flags alone.
    pub fn load_constant(&mut self, dst: Gpr, value: u64) {
        match (u32::try_from(value), i32::try_from(value as i64)) {
            (Ok(value), _) => self.plain(Size::Dword, &[0xc7], 0, dst, &value.to_le_bytes()),
            (_, Ok(value)) => self.plain(Size::Qword, &[0xc7], 0, dst, &value.to_le_bytes()),
            _ => {
                self.raw(&[0x48 | dst.0 >> 3, 0xb8 | (dst.0 % 8)]);
                self.raw(&value.to_le_bytes());
            }
        }
    }

    pub fn address_of_label(&mut self, dst: Gpr, label: Label) {
        self.raw(&[0x48 | dst.0 >> 3 << 2, 0x8d, (dst.0 % 8) << 3 | 5]);
        self.distance(label, 0);
    }

    pub fn address_of(&mut self, dst: Gpr, memory: Mem) {
        self.plain(Size::Qword, &[0x8d], dst.0, memory, &[]);
    }

    pub fn alu(&mut self, alu: Alu, size: Size, dst: Gpr, source: impl Into<Rm>) {
        self.plain(size, &[8 * alu as u8 + 3], dst.0, source, &[]);
    }

    pub fn alu_into(&mut self, alu: Alu, size: Size, dst: impl Into<Rm>, source: Gpr) {
        self.plain(size, &[8 * alu as u8 + 1], source.0, dst, &[]);
    }

    pub fn alu_constant(&mut self, alu: Alu, size: Size, dst: impl Into<Rm>, value: i32) {
        match i8::try_from(value) {
            Ok(_) if size == Size::Byte => self.plain(size, &[0x81], alu as u8, dst, &[value as u8]),
            Ok(_) => self.plain(size, &[0x83], alu as u8, dst, &[value as u8]),
            Err(_) => self.plain(size, &[0x81], alu as u8, dst, &value.to_le_bytes()),
        }
    }

    pub fn test(&mut self, size: Size, register: Gpr) {
        self.plain(size, &[0x85], register.0, register, &[]);
    }

    pub fn not(&mut self, size: Size, register: Gpr) {
        self.plain(size, &[0xf7], 2, register, &[]);
    }

    pub fn shift(&mut self, shift: Shift, size: Size, register: Gpr, count: u8) {
        self.plain(size, &[0xc1], shift as u8, register, &[count]);
    }

    pub fn shift_by(&mut self, shift: Shift, size: Size, register: Gpr, count: Gpr) {
        let prefix = match shift {
            Shift::Left => 1,
            Shift::Signed => 2,
            Shift::Right => 3,
        };
        self.vex(Vex::new(prefix, 2, 0xf7).narrow().with_w(size == Size::Qword), register.0, count.0, register, &[]);
    }

    /// It sets the carry if there is no such bit.
    pub fn lowest_bit(&mut self, size: Size, dst: Gpr, source: impl Into<Rm>) {
        self.raw(&[0xf3]);
        self.plain(size, &[0x0f, 0xbc], dst.0, source, &[]);
    }

    pub fn move_if(&mut self, condition: Condition, size: Size, dst: Gpr, source: impl Into<Rm>) {
        self.plain(size, &[0x0f, 0x40 + condition as u8], dst.0, source, &[]);
    }

    pub fn set_byte_if(&mut self, condition: Condition, dst: Mem) {
        self.plain(Size::Dword, &[0x0f, 0x90 + condition as u8], 0, dst, &[]);
    }

    pub fn prefetch(&mut self, line: Mem) {
        self.plain(Size::Dword, &[0x0f, 0x18], 1, line, &[]);
    }

    pub fn jump(&mut self, target: Label) {
        self.raw(&[0xe9]);
        self.distance(target, 0);
    }

    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        self.raw(&[0x0f, 0x80 + condition as u8]);
        self.distance(target, 0);
    }
}
