//! Rewrites wave32 text as wave64 text, for comgr, which cannot be told the wave size.
//!
//! The encodings are the same. Lane masks take a pair of SGPRs in place of one, and a matrix
//! spread over twice the lanes takes half the VGPRs.

use crate::syntax::{register_range, split_mnemonic, starts_with_any, writes_carry};

type Rewrite = fn(&str) -> Option<String>;

pub(super) fn widen(text: &str, generation: u32) -> Option<String> {
    let (mnemonic, operands) = split_mnemonic(text);
    let is = |prefixes: &[&str]| starts_with_any(mnemonic, prefixes);
    let (positions, rewrite): (&[usize], Rewrite) = if is(&["v_cmp_"]) {
        (&[0], mask_pair)
    } else if is(&["v_cndmask_"]) {
        (&[3], mask_pair)
    } else if is(&["v_add_co_ci_", "v_sub_co_ci_", "v_subrev_co_ci_"]) {
        (&[1, 4], mask_pair)
    } else if writes_carry(mnemonic) {
        (&[1], mask_pair)
    } else if is(&["v_wmma_", "v_swmmac_"]) {
        (if generation == 11 { &[0, 3] } else { &[0, 1, 2, 3] }, half_range)
    } else if is(&["global_load_tr_"]) {
        (&[0], half_range)
    } else {
        return None;
    };
    let operands = operands.split(", ").enumerate().map(|(position, operand)| {
        // Modifiers follow the last operand.
        let (register, modifiers) = operand.split_at(operand.find(' ').unwrap_or(operand.len()));
        let rewritten = positions.contains(&position).then(|| rewrite(register)).flatten();
        rewritten.map_or_else(|| operand.to_owned(), |register| register + modifiers)
    });
    Some(format!("{mnemonic} {}", operands.collect::<Vec<_>>().join(", ")))
}

fn mask_pair(operand: &str) -> Option<String> {
    match (operand.strip_suffix("_lo"), register_range(operand, 's')) {
        (Some(pair), _) => Some(pair.into()),
        (_, Some((first, 1))) => Some(format!("s[{first}:{}]", u32::from(first) + 1)),
        _ => None,
    }
}

fn half_range(operand: &str) -> Option<String> {
    match register_range(operand, 'v')? {
        (first, ..=3) => Some(format!("v{first}")),
        (first, count) => Some(format!("v[{first}:{}]", first + count / 2 - 1)),
    }
}
