//! The parts of an instruction's text.

/// Splits text into its mnemonic and the rest.
pub(crate) fn split_mnemonic(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

/// Reads an integer as LLVM prints it: `-4`, `0x1f` or `lit64(0x1f)`.
pub(crate) fn integer(operand: &str) -> Option<i64> {
    let bare = operand.trim_start_matches("lit64(").trim_start_matches("lit(");
    let bare = bare.trim_end_matches(')');
    match bare.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(|value| value as i64),
        None => bare.parse().ok(),
    }
}

/// Reads `s4` as `(4, 1)` and `s[4:7]` as `(4, 4)`, given the letter of the register file.
pub(crate) fn register_range(operand: &str, letter: char) -> Option<(u16, u16)> {
    let numbers = operand.strip_prefix(letter)?;
    match numbers.strip_prefix('[') {
        Some(range) => {
            let (first, last) = range.strip_suffix(']')?.split_once(':')?;
            let (first, last) = (first.parse::<u16>().ok()?, last.parse::<u16>().ok()?);
            Some((first, last.checked_sub(first)?.checked_add(1)?))
        }
        None => Some((numbers.parse().ok()?, 1)),
    }
}

/// Whether `text` starts with one of `prefixes`.
pub(crate) fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// Whether a vector instruction's second operand is a lane mask that it writes, such as a carry.
pub(crate) fn writes_carry(mnemonic: &str) -> bool {
    const ADDITIONS: [&str; 5] = ["v_add_co_", "v_sub_co_", "v_subrev_co_", "v_addc_", "v_subb"];
    const OTHERS: [&str; 4] = ["v_div_scale_", "v_mad_co_", "v_mad_u64_u32", "v_mad_i64_i32"];
    starts_with_any(mnemonic, &ADDITIONS) || starts_with_any(mnemonic, &OTHERS)
}
