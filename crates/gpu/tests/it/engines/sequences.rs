//! Random assembly: any ALU instruction of the opcode table, accesses in many patterns, and divergence.
//!
//! Data is in `v0` to `v11` and `s0` to `s11`. Other registers belong to the frame, in `mod.rs`.

use fastrand::Rng;
use wavetank_isa::{Isa, Op, assemble};

pub const VGPRS: u32 = 12;
pub const SGPRS: u32 = 12;

/// A row of the table.
pub struct Form {
    pub name: &'static str,
    encoding: &'static str,
    operands: &'static str,
    modifiers: &'static str,
}

pub fn forms(isa: Isa) -> Vec<Form> {
    let rows = include_str!("../../../../isa/data/opcodes.txt").lines().filter(|line| !line.starts_with('#'));
    let forms = rows.map(|row| Vec::from_iter(row.split(' '))).filter_map(|row| {
        let is_alu = ["scalar_alu", "vector_alu", "transcendental"].contains(&row[3]);
        // These read or change where the wave is, or how it computes.
        let steers = ["pc_b64", "reg_", "_idx_", "movrel", "vskip", "rfe_"].iter().any(|part| row[0].contains(part));
        let is_there = row[4] == "all" || row[4].split(',').any(|target| isa.name() == format!("gfx{target}"));
        (is_alu && is_there && !steers && Op::by_name(row[0]).is_some()).then(|| Form {
            name: row[0],
            encoding: row[1],
            operands: row[5],
            modifiers: row[6],
        })
    });
    forms.collect()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn register(rng: &mut Rng, file: char, count: u32) -> String {
    let first = rng.u32(..=VGPRS.saturating_sub(count)) & !u32::from(count > 1);
    format!("{file}[{first}:{}]", first + count - 1)
}

impl Form {
    fn operand(&self, rng: &mut Rng, description: &str) -> String {
        let [role, accepts, count, ..] = Vec::from_iter(description.split(':').chain(["1"]))[..] else {
            unreachable!()
        };
        let kinds = Vec::from_iter("vvvvassck".chars().filter(|kind| accepts.contains(*kind)));
        let (count, number) = (count.parse().unwrap_or(1), role.trim_start_matches("src"));
        let mut text = match if kinds.is_empty() || accepts == "vcc" { 'x' } else { pick(rng, &kinds) } {
            'x' => return "vcc".into(),
            's' if count == 2 && rng.u8(..4) == 0 => "vcc".into(),
            'c' if rng.bool() => rng.i32(-16..=64).to_string(),
            'c' => pick(rng, &["0", "0.5", "-1.0", "2.0", "4.0"]).into(),
            'k' => format!("{:#x}", rng.u32(..) >> pick(rng, &[0, 0, 9, 16])),
            file => register(rng, file, count),
        };
        let is_register = text.starts_with(['v', 's']);
        let mut has =
            |modifier: &str| is_register && self.modifiers.contains(&format!("{modifier}{number}")) && rng.u8(..4) == 0;
        for (modifier, before, after) in [("abs", "|", "|"), ("neg", "-", ""), ("sext", "sext(", ")")] {
            if has(modifier) {
                text = format!("{before}{text}{after}");
            }
        }
        text
    }

    fn attempt(&self, rng: &mut Rng) -> String {
        let operands = self.operands.split(',').filter(|it| *it != "-");
        let mut operands = Vec::from_iter(operands.map(|it| self.operand(rng, it)));
        let sources = self.operands.matches("src").count();
        let bits = |rng: &mut Rng, count| format!("{:?}", Vec::from_iter((0..count).map(|_| rng.u8(..2))));
        let part = |rng: &mut Rng| pick(rng, &["DWORD", "WORD_0", "WORD_1", "BYTE_0", "BYTE_1", "BYTE_3"]);
        let mut modifiers = Vec::new();
        match self.encoding {
            "sopk" => operands.push(format!("{:#x}", rng.u16(..) >> pick(rng, &[0, 12]))),
            "vop3p" if rng.bool() => {
                let names = ["op_sel", "op_sel_hi", "neg_lo", "neg_hi"];
                modifiers.extend(names[..rng.usize(2..=4)].iter().map(|name| format!("{name}:{}", bits(rng, sources))));
            }
            "vop3" if self.modifiers.contains("op_sel") && rng.bool() => {
                modifiers.push(format!("op_sel:{}", bits(rng, sources + 1)));
            }
            _ => {}
        }
        modifiers.extend((self.modifiers.contains("clamp") && rng.u8(..12) == 0).then(|| "clamp".into()));
        if self.encoding.ends_with("dpp") {
            modifiers.push(pick(rng, &["row_shr:1 bound_ctrl:1", "quad_perm:[1,0,3,2]", "row_newbcast:3"]).into());
        } else if self.encoding.ends_with("sdwa") {
            let unused = pick(rng, &["PAD", "SEXT", "PRESERVE"]);
            modifiers.extend(
                self.modifiers.contains("dst_sel").then(|| format!("dst_sel:{} dst_unused:UNUSED_{unused}", part(rng))),
            );
            modifiers.extend((0..sources.min(2)).map(|number| format!("src{number}_sel:{}", part(rng))));
        }
        format!("{} {} {}", self.name, operands.join(", "), modifiers.join(" "))
    }

    /// `None` if no attempt assembles.
    pub fn instance(&self, isa: Isa, rng: &mut Rng) -> Option<String> {
        (0..12).map(|_| self.attempt(rng)).find(|text| assemble(isa, text, &|_| None).is_ok())
    }
}

/// Lines that stand or fall together. A branch in them goes to their end.
pub type Statement = Vec<String>;

fn lines(text: &str) -> Statement {
    text.split(';').map(|line| line.trim().to_owned()).collect()
}

/// Index arithmetic that is affine in the lane's number, except in the rounds where something wraps or carries.
fn detour(rng: &mut Rng) -> String {
    const STEPS: [&str; 12] = [
        "v_add_u32 v30, s20, v30",
        "v_lshrrev_b32 v29, 2, s20; v_lshl_add_u32 v30, v29, 3, v30",
        "v_subrev_u32 v30, s22, v30",
        "v_lshlrev_b32 v30, 3, v30; v_bfe_u32 v30, v30, 3, 9",
        "v_lshl_or_b32 v30, s20, 6, v30",
        "v_or_b32 v30, s22, v30",
        "v_subrev_u32 v29, s22, v30; v_ashrrev_i32 v29, 31, v29; v_add_u32 v30, v29, v30",
        "v_mad_u64_u32 v[28:29], vcc, v30, 1, s[14:15]; v_sub_u32 v30, v28, s14; v_subrev_u32 v29, s15, v29; v_add_u32 v30, v29, v30",
        "v_mad_i64_i32 v[28:29], vcc, s22, -3, v[30:31]; v_mov_b32 v30, v28",
        "v_sub_co_u32 v29, vcc, 0, s22; v_add_co_u32 v29, vcc, v29, v30; v_addc_co_u32 v30, vcc, 0, v30, vcc",
        "v_subrev_u32 v28, s22, v30; v_mov_b32 v29, 0; v_lshlrev_b64 v[28:29], 2, v[28:29]; v_add3_u32 v30, v29, v30, 8",
        "v_subrev_u32 v29, s22, v30; v_mul_u32_u24 v29, 2, v29; v_lshrrev_b32 v30, 1, v29",
    ];
    let steps = Vec::from_iter((0..rng.u8(1..4)).map(|_| pick(rng, &STEPS)));
    format!("v_mov_b32 v30, v31; {}; v_and_b32 v30, {}, v30", steps.join("; "), pick(rng, &["63", "0x7f"]))
}

/// Sets `v30` to each lane's offset. No two lanes' elements overlap in part, since then the order is unknown. In the
/// last rounds, `s22` changes the pattern or leads out of range.
fn offsets(rng: &mut Rng, bytes: u32) -> String {
    let pattern = match rng.u8(..7) {
        0 => format!("v_lshrrev_b32 v30, {}, v31", rng.u8(3..7)),
        1 => "v_mul_u32_u24 v30, 37, v31; v_and_b32 v30, 63, v30".into(),
        2 => format!("v_and_b32 v30, 63, v{}", rng.u32(..VGPRS)),
        3 => "v_mov_b32 v30, v31".into(),
        _ => detour(rng),
    };
    let change = pick(
        rng,
        &[
            "s_nop 0",
            "s_nop 0",
            "v_mad_u32_u24 v30, v30, s22, v30",
            "v_mad_u32_u24 v30, s23, v31, v30",
            "v_add_u32 v30, s23, v30",
        ],
    );
    format!("{pattern}; {change}; v_mul_u32_u24 v30, {bytes}, v30")
}

fn access(rng: &mut Rng) -> Statement {
    let widths = [("ubyte", "u8", 1u32), ("sbyte", "i8", 1), ("ushort", "u16", 2), ("sshort", "i16", 2)];
    let wide = [("dword", "b32", 4), ("dwordx2", "b64", 8), ("dwordx3", "b96", 12), ("dwordx4", "b128", 16)];
    let (global, lds, bytes) = if rng.u8(..4) == 0 { pick(rng, &widths) } else { pick(rng, &wide) };
    let mut text = offsets(rng, bytes.next_power_of_two());
    let (base, is_wide) = ("v_lshl_add_u64 v[28:29], v[26:27], 0, s[16:17]", rng.bool());
    text += &format!("; v_mov_b32 v26, v30; v_mov_b32 v27, 0; {base}");
    let (address, base) = if is_wide { ("v[28:29]", "off") } else { ("v30", "s[16:17]") };
    let (records, flags) =
        (pick(rng, &["-1", "0x7ffffffe", "3000", "s20"]), pick(rng, &[0x2_7000, 0x2_7000, 0x2_0000, 0]));
    text += &format!(
        "; s_mov_b64 s[32:33], s[18:19]; s_mov_b32 s34, {records}; s_mov_b32 s35, {flags}; s_lshl_b32 s36, s22, 8"
    );
    let (stored, shift) = (&global[usize::from(bytes < 4)..], pick(rng, &["0", "64", "s36"]));
    for _ in 0..rng.u8(1..4) {
        let (data, other) = (register(rng, 'v', bytes.div_ceil(4)), register(rng, 'v', bytes.div_ceil(4)));
        let (offset, signed) = (16 * rng.u32(..200), 16 * rng.i32(-100..100));
        let (two, first, both) = (bytes == 4 || bytes == 8, rng.u8(..4), register(rng, 'v', bytes.max(4) / 2));
        text += "; ";
        text += &match rng.u8(..11) {
            0 if two => format!("ds_read2_{lds} {both}, v30 offset0:{} offset1:{}", rng.u8(..), rng.u8(..3)),
            1 if two => format!("ds_write2st64_{lds} v30, {data}, {other} offset0:{first} offset1:{}", first + 3),
            2 if bytes == 4 => format!("ds_add_u32 v30, {data} offset:{offset}"),
            0..=3 => format!("ds_read_{lds} {data}, v30 offset:{offset}"),
            4 => format!("ds_write_b{} v30, {data} offset:{offset}", 8 * bytes),
            5 | 6 => format!("global_load_{global} {data}, {address}, {base} offset:{signed}"),
            7 => format!("global_store_{stored} {address}, {data}, {base} offset:{signed}"),
            8 => format!("buffer_load_{global} {data}, v30, s[32:35], {shift} offen offset:{offset}"),
            9 => format!("buffer_store_{stored} {data}, v30, s[32:35], {shift} offen offset:{offset}"),
            _ => format!(
                "s_load_dword{}, s[16:17], {offset}",
                pick(rng, &[" s3", "x2 s[4:5]", "x4 s[8:11]", "x8 s[0:7]"])
            ),
        };
    }
    lines(&text)
}

pub fn sequence(isa: Isa, forms: &[Form], rng: &mut Rng, depth: u32) -> Vec<Statement> {
    const COMMON: [&str; 8] = ["v_fma", "v_add", "v_mov_b", "v_cndmask", "v_cmp_lt", "v_mul_", "s_and_b", "s_add"];
    let statement = |rng: &mut Rng| match rng.u8(..20) {
        0..=2 => Some(access(rng)),
        3 if depth < 2 => {
            let (saved, data) = (format!("s[{}:{}]", 24 + 2 * depth, 25 + 2 * depth), rng.u32(..VGPRS));
            let test = match rng.u8(..3) {
                0 => format!("v_cmp_gt_u32 vcc, {}, v31", rng.u8(..=64)),
                1 => format!("v_cmp_lt_i32 vcc, 0, v{data}"),
                _ => "s_cselect_b64 vcc, -1, 0".into(),
            };
            let branch = pick(rng, &["s_cbranch_execz", "s_cbranch_vccz", "s_cbranch_scc1", "s_nop 0"]);
            let body = sequence(isa, forms, rng, depth + 1).concat();
            let size: usize = body.iter().map(|line| assemble(isa, line, &|_| None).unwrap().bytes.len()).sum();
            let distance = if branch == "s_nop 0" { String::new() } else { (size / 4).to_string() };
            let before = lines(&format!("{test}; s_and_saveexec_b64 {saved}, vcc; {branch} {distance}"));
            Some([before, body, vec![format!("s_mov_b64 exec, {saved}")]].concat())
        }
        4 if depth == 0 && rng.bool() => Some(lines("s_barrier")),
        choice => {
            let prefix = if choice < 12 { pick(rng, &COMMON) } else { "" };
            let mut candidates = std::iter::repeat_with(|| &forms[rng.usize(..forms.len())]);
            let form = candidates.find(|form| form.name.starts_with(prefix) && !form.name.contains("exec"))?;
            form.instance(isa, rng).map(|line| vec![line])
        }
    };
    let length = rng.usize(1..if depth == 0 { 60 } else { 8 });
    (0..length).filter_map(|_| statement(rng)).collect()
}

/// Special floats of every width, and integers at their limits, among ordinary numbers.
pub fn value(rng: &mut Rng) -> u32 {
    const EDGES: [u32; 16] = [
        0,
        1,
        0x7f_ffff,
        0x80_0000,
        0x3f80_0000,
        0x4f00_0000,
        0x4f80_0000,
        0x7f7f_ffff,
        0x7f80_0000,
        0x7f80_0001,
        0x7fc0_1234,
        0x7ff0_0000,
        0x7ff8_0001,
        0x7fff_ffff,
        0x7c00_7d01,
        0x42fc_0000,
    ];
    let sign = rng.u32(..2) << 31;
    match rng.u8(..6) {
        0 | 1 => pick(rng, &EDGES) | sign,
        2 => rng.i32(-200..200) as u32,
        3 => rng.u32(0x3d00_0000..0x4400_0000) | sign,
        4 => rng.u32(..) & 0x0f0f_0f0f,
        _ => rng.u32(..),
    }
}
