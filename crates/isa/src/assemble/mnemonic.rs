//! From a mnemonic, as people spell it, to the rows that it may mean.

use super::{Result, SyntaxError, suggestion};
use crate::table::{Form, Row};
use crate::{Class, Isa, Op};

const SUFFIXES: [&str; 4] = ["_e32", "_e64", "_sdwa", "_dpp"];

/// The shortest form comes first.
pub(super) fn rows(isa: Isa, word: &str, at: usize) -> Result<Vec<&'static Row>> {
    let word = word.to_ascii_lowercase();
    let split = SUFFIXES.iter().find_map(|&suffix| Some((word.strip_suffix(suffix)?, Some(suffix))));
    let (name, suffix) = split.unwrap_or((&word, None));
    let op = find(isa, name).ok_or_else(|| SyntaxError::new(at, explain_absence(isa, name)))?;
    if op.class() == Class::Graphics {
        return Err(SyntaxError::new(at, format!("`{op}` is a graphics instruction, and those are not supported")));
    }
    let all = || op.rows().iter().filter(|row| row.is_on(isa));
    let mut rows = Vec::from_iter(all().filter(|row| suffix.is_none_or(|suffix| suffix == row.form.suffix())));
    rows.sort_by_key(|row| (row.form.is_dpp(), row.form.is_sdwa(), row.form == Form::Vop3));
    if rows.is_empty() {
        let others = Vec::from_iter(all().map(|row| format!("`{op}{}`", row.suffix())));
        return Err(SyntaxError::new(at, format!("{isa} has no `{word}`, only {}", others.join(" and "))));
    }
    Ok(rows)
}

fn on(isa: Isa) -> impl Iterator<Item = Op> {
    Op::ALL.iter().copied().filter(move |op| op.exists_on(isa))
}

fn find(isa: Isa, name: &str) -> Option<Op> {
    let own = match name {
        "v_accvgpr_read" => Some(Op::V_ACCVGPR_READ_B32),
        "v_accvgpr_write" => Some(Op::V_ACCVGPR_WRITE_B32),
        "v_mul_lo_i32" => Some(Op::V_MUL_LO_U32),
        _ => Op::by_name(name),
    };
    own.filter(|op| op.exists_on(isa)).or_else(|| {
        let is_renamed = isa.is_cdna3_or_later() && (name.starts_with("v_mfma_") || name.starts_with("v_smfmac_"));
        let old = is_renamed.then(|| name.strip_suffix("_1k").unwrap_or(name))?;
        on(isa).find(|op| op.class() == Class::Matrix && name_before_cdna3(op.name()) == old)
    })
}

/// `v_mfma_f32_4x4x1_16b_f32` was `v_mfma_f32_4x4x1f32`.
fn name_before_cdna3(name: &str) -> String {
    let parts = Vec::from_iter(name.split('_').filter(|part| !part.ends_with('b')));
    let (through_shape, types) = parts.split_at(parts.len().min(4));
    through_shape.join("_") + &types.join("_")
}

fn explain_absence(isa: Isa, name: &str) -> String {
    let old = name_before_cdna3(name);
    let renamed =
        [format!("{old}_1k"), old].into_iter().filter_map(|old| Op::by_name(&old)).find(|op| op.exists_on(isa));
    let nearest = match renamed {
        Some(op) if op.class() == Class::Matrix => format!("; did you mean `{op}`?"),
        _ => suggestion(name, on(isa).map(Op::name)),
    };
    let Some(op) = Op::by_name(name) else { return format!("there is no instruction `{name:.60}`{nearest}") };
    let others = Vec::from_iter(Isa::ALL.into_iter().filter(|&other| op.exists_on(other)).map(Isa::name));
    format!("{isa} lacks `{name}`, which is on {}{nearest}", others.join(", "))
}
