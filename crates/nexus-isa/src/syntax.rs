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
