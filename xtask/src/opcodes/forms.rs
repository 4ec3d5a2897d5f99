//! Where each encoding keeps its opcode, operands and modifiers: what there is to probe.

use std::ops::Range;

pub const fn bit(at: u32) -> u64 {
    1 << at
}

const fn bits(range: Range<u32>) -> u64 {
    (u64::MAX >> (64 - (range.end - range.start))) << range.start
}

/// The number that operand codes give to `v0`.
pub const V0: u64 = 256;

#[derive(Clone)]
pub struct Field {
    /// `src` is numbered by position, and `data` becomes `dst` or a source.
    pub role: &'static str,
    range: Range<u32>,
    /// How many low bits of the register number the field leaves out.
    dropped: u32,
    /// The SDWA bit that makes the field scalar.
    scalar_bit: u64,
    pub agpr_bit: u64,
    /// Settings of other bits, one of which may be needed for the operand to show.
    pub contexts: Vec<u64>,
}

fn field(role: &'static str, range: Range<u32>) -> Field {
    Field { role, range, dropped: 0, scalar_bit: 0, agpr_bit: 0, contexts: vec![0] }
}

impl Field {
    fn dropping(self, dropped: u32) -> Self {
        Field { dropped, ..self }
    }

    fn scalar_if(self, at: u32) -> Self {
        Field { scalar_bit: bit(at), ..self }
    }

    fn agpr_if(self, at: u32) -> Self {
        Field { agpr_bit: bit(at), ..self }
    }

    fn shown_by(self, contexts: &[u64]) -> Self {
        Field { contexts: contexts.to_vec(), ..self }
    }

    pub fn mask(&self) -> u64 {
        bits(self.range.clone()) | self.scalar_bit
    }

    /// Whether the field holds both scalar and vector operand codes.
    pub fn is_general(&self) -> bool {
        self.range.len() == 9 || self.scalar_bit != 0
    }

    pub fn holds_constants(&self) -> bool {
        self.role == "src" && self.range.len() >= 8
    }

    pub fn set(&self, word: u64, code: u64) -> u64 {
        let value = (code >> self.dropped << self.range.start) & bits(self.range.clone());
        word & !self.mask() | value | if code < V0 { self.scalar_bit } else { 0 }
    }
}

/// An opcode has the modifier if `marker` shows in its text with this bit one way or the other.
#[derive(Clone, Copy)]
pub struct Modifier {
    pub name: &'static str,
    pub bit: u32,
    pub marker: &'static str,
}

#[derive(Clone)]
pub struct Form {
    pub name: &'static str,
    pub bytes: usize,
    /// 8 bytes that go before the instruction.
    pub prefix: Option<u64>,
    identity: u64,
    opcode_at: u32,
    pub opcodes: Range<u64>,
    /// The bits that choose the form and the opcode, and others whose values the decoder checks by itself.
    pub unprobed: u64,
    /// Settings of other bits, one of which an opcode may need.
    pub variants: Vec<u64>,
    pub fields: Vec<Field>,
    pub modifiers: Vec<Modifier>,
}

/// `opcode` is the field's place, and the first word's bits above it identify the form.
fn form(name: &'static str, bytes: usize, identity: u64, opcode: Range<u32>, fields: &[Field]) -> Form {
    let identifying = match name {
        "vop1" => 25,
        "sop1" | "sopc" | "sopp" => 23,
        "ds" | "flat" | "mubuf" | "mtbuf" | "mimg" | "vintrp" => 26,
        _ => opcode.end,
    };
    Form {
        name,
        bytes,
        prefix: None,
        identity,
        opcode_at: opcode.start,
        opcodes: 0..1 << opcode.len(),
        unprobed: bits(opcode.start..opcode.end.max(opcode.start + 1)) | bits(identifying..32),
        variants: vec![0],
        fields: fields.to_vec(),
        modifiers: Vec::new(),
    }
}

impl Form {
    pub fn word(&self, opcode: u64) -> u64 {
        self.identity | opcode << self.opcode_at
    }

    fn below(self, end: u64) -> Self {
        Form { opcodes: 0..end, ..self }
    }

    fn trying(self, variants: &[u64]) -> Self {
        Form { variants: variants.to_vec(), ..self }
    }

    fn with(mut self, modifiers: &[(&'static str, u32, &'static str)]) -> Self {
        self.modifiers.extend(modifiers.iter().map(|&(name, bit, marker)| Modifier { name, bit, marker }));
        self
    }

    /// `glc`, `slc` and `scc`, which gfx942 renamed.
    fn with_cache_bits(self, [glc, slc, scc]: [u32; 3]) -> Self {
        self.with(&[("glc", glc, " glc"), ("glc", glc, " sc0"), ("slc", slc, " slc"), ("slc", slc, " nt")])
            .with(&[("scc", scc, " scc"), ("scc", scc, " sc1")])
    }
}

pub fn all() -> Vec<Form> {
    [scalar(), short_vector(), long_vector(), memory(), graphics()].concat()
}

fn scalar() -> Vec<Form> {
    let [dst, src0, src1] = [field("dst", 16..23), field("src", 0..8), field("src", 8..16)];
    let smem = [field("data", 6..13), field("base", 0..6).dropping(1)];
    vec![
        form("sop1", 4, 0xbe80_0000, 8..16, &[dst.clone(), src0.clone()]),
        form("sop2", 4, 0x8000_0000, 23..30, &[dst.clone(), src0.clone(), src1.clone()]).below(96),
        form("sopc", 4, 0xbf00_0000, 16..23, &[src0, src1]),
        form("sopk", 4, 0xb000_0000, 23..28, &[dst]).below(29),
        form("sopp", 4, 0xbf80_0000, 16..23, &[]),
        form("smem", 8, 0xc000_0000, 18..26, &smem).trying(&[bit(17), 0]).with(&[("glc", 16, " glc")]),
    ]
}

fn short_vector() -> Vec<Form> {
    let [dst, src0, src1] = [field("dst", 17..25), field("src", 0..9), field("src", 9..17)];
    let vop1 = form("vop1", 4, 0x7e00_0000, 9..17, &[src0.clone(), dst.clone()]);
    let vop2 = form("vop2", 4, 0, 25..31, &[src0.clone(), dst, src1.clone()]).below(62);
    let vopc = form("vopc", 4, 0x7c00_0000, 17..25, &[src0, src1]);
    vec![
        sdwa("vop1_sdwa", &vop1),
        sdwa("vop2_sdwa", &vop2),
        sdwa("vopc_sdwa", &vopc),
        dpp("vop1_dpp", &vop1),
        dpp("vop2_dpp", &vop2),
        dpp("vopc_dpp", &vopc),
        vop1,
        vop2,
        vopc,
    ]
}

/// The form in which `code`, in the place of the first source, announces a second word that holds that source.
fn extended(name: &'static str, plain: &Form, code: u64, src0: Field) -> Form {
    let (identity, unprobed) = (plain.identity | code, plain.unprobed | bits(0..9));
    let mut form = Form { name, bytes: 8, identity, unprobed, ..plain.clone() };
    form.fields[0] = src0;
    form
}

fn sdwa(name: &'static str, plain: &Form) -> Form {
    // The conversions from fp8 have no `dst_sel`, and fix its field at the value for a whole register.
    const WHOLE_DST: u64 = 6 << 40;
    let mut form = extended(name, plain, 0xf9, field("src", 32..40).scalar_if(55)).trying(&[0, WHOLE_DST]);
    if let Some(src1) = form.fields.iter_mut().find(|field| field.range == (9..17)) {
        src1.scalar_bit = bit(63);
    }
    if plain.name == "vopc" {
        form.fields.push(field("mask", 40..47).shown_by(&[bit(47)]));
    }
    form.with(&[("sext0", 51, "sext("), ("neg0", 52, "-v"), ("abs0", 53, "|")])
        .with(&[("sext1", 59, "sext("), ("neg1", 60, "-v"), ("abs1", 61, "|")])
        .with(&[("clamp", 45, "clamp"), ("omod", 46, "mul:"), ("dst_sel", 40, "dst_sel")])
}

fn dpp(name: &'static str, plain: &Form) -> Form {
    const ROW_NEWBCAST: u64 = 0x150 << 40;
    let mut form = extended(name, plain, 0xfa, field("src", 32..40)).trying(&[0, ROW_NEWBCAST]);
    form.unprobed |= bits(40..49);
    form.with(&[("neg0", 52, "-v"), ("abs0", 53, "|"), ("neg1", 54, "-v"), ("abs1", 55, "|")]).with(&[(
        "any_lanes",
        40,
        "quad_perm",
    )])
}

fn long_vector() -> Vec<Form> {
    let [dst, src0, src1, src2] =
        [field("dst", 0..8), field("src", 32..41), field("src", 41..50), field("src", 50..59)];
    let signs = [
        ("neg0", 61, "-v"),
        ("neg1", 62, "-v"),
        ("neg2", 63, "-v"),
        ("abs0", 8, "|"),
        ("abs1", 9, "|"),
        ("abs2", 10, "|"),
        ("op_sel0", 11, "op_sel:"),
        ("op_sel1", 12, "op_sel:"),
        ("op_sel2", 13, "op_sel:"),
        ("clamp", 15, "clamp"),
    ];
    let vop3 = [dst.clone(), field("mask", 8..15), src0.clone(), src1.clone(), src2.clone()];
    let vop3 = form("vop3", 8, 0xd000_0000, 16..26, &vop3).below(896).with(&signs).with(&[
        ("op_sel3", 14, "op_sel:"),
        ("omod", 59, "mul:"),
        ("bitop3", 61, "bitop3:"),
        ("fi", 11, "fi:"),
    ]);
    let vop3p = [dst.agpr_if(15), src0.agpr_if(59), src1.agpr_if(60), src2.agpr_if(15)];
    let vop3p = form("vop3p", 8, 0xd380_0000, 16..23, &vop3p).with(&signs).with(&[
        ("op_sel_hi", 59, "op_sel_hi:"),
        ("neg_lo_hi", 61, "neg_lo:"),
        ("cbsz", 8, "cbsz:"),
        ("abid", 11, "abid:"),
        ("blgp", 61, "blgp:"),
        ("blgp_negates", 61, " neg:"),
    ]);
    // `v_mfma_ld_scale_b32 v200, v201`, which joins the matrix instruction that follows it.
    let prefix = Some(0xd3ac_0000 | (V0 + 200) << 32 | (V0 + 201) << 41);
    let scaled = Form { name: "vop3p_scale", prefix, ..vop3p.clone() }.trying(&[bit(11)]);
    vec![vop3, vop3p, scaled]
}

fn memory() -> Vec<Form> {
    const NO_SADDR: u64 = 0x7f << 48;
    let ds_data = |role, range| field(role, range).agpr_if(25);
    let ds = [ds_data("dst", 56..64), ds_data("vaddr", 32..40), ds_data("src", 40..48), ds_data("src", 48..56)];
    let ds = form("ds", 8, 0xd800_0000, 17..25, &ds).trying(&[0, bit(16)]);

    let segment = |name, number: u64, address: &[Field]| {
        let data = [field("dst", 56..64).agpr_if(55).shown_by(&[0, bit(16)]), field("src", 40..48).agpr_if(55)];
        let flat = form("flat", 8, 0xdc00_0000 | number << 14, 18..25, &[&data, address].concat());
        Form { name, unprobed: flat.unprobed | bits(14..16) | bit(55), ..flat }
            .with_cache_bits([16, 17, 25])
            .with(&[("lds", 13, " lds")])
    };
    let [vaddr, saddr] = [field("vaddr", 32..40), field("base", 48..55)];
    // Before gfx942 a scratch access has one address register or the other; from then on, bit 13 adds `vaddr`.
    let scratch = [vaddr.clone().shown_by(&[NO_SADDR, NO_SADDR | bit(13)]), saddr.clone()];

    let buffer = [
        field("data", 40..48).agpr_if(55),
        vaddr.clone().shown_by(&[bit(12)]),
        field("base", 48..53).dropping(2),
        field("soffset", 56..64),
    ];
    vec![
        ds.with(&[("gds", 16, " gds"), ("offset", 0, "offset:"), ("two_offsets", 0, "offset0:")]),
        segment("flat", 0, std::slice::from_ref(&vaddr)),
        segment("scratch", 1, &scratch),
        segment("global", 2, &[vaddr, saddr]),
        form("mubuf", 8, 0xe000_0000, 18..25, &buffer)
            .trying(&[0, bit(16)])
            .with_cache_bits([14, 17, 15])
            .with(&[("lds", 16, " lds"), ("tfe", 55, " tfe")]),
        form("mtbuf", 8, 0xe800_0000, 15..19, &buffer).with_cache_bits([14, 54, 53]),
    ]
}

fn graphics() -> Vec<Form> {
    const ONE_CHANNEL: u64 = bit(8);
    let mimg = [
        field("data", 40..48).agpr_if(16),
        field("vaddr", 32..40),
        field("base", 48..53).dropping(2),
        field("src", 53..58).dropping(2),
    ];
    vec![
        form("mimg", 8, 0xf000_0000, 18..25, &mimg).trying(&[ONE_CHANNEL]),
        form("vintrp", 4, 0xd400_0000, 16..18, &[field("dst", 18..26), field("src", 0..8)]),
        form("exp", 8, 0xc400_0000, 26..26, &[]),
    ]
}
