//! Demangling, also of the names that the host's C++ runtime is too old for.

use super::host;

/// Half-precision types, each with a built-in type that GPUs do not have and how that is printed.
/// libstdc++ 12 fails on the first and prints the second as `bool _Accum`. Built-in types take no
/// part in a name's back-references, so one can stand in for another.
const STAND_INS: [[&str; 4]; 2] =
    [["DF16_", "De", "decimal128", "_Float16"], ["DF16b", "Dd", "decimal64", "__bf16"]];

/// The C++ name behind a symbol, or `None` if it is not a mangled one.
///
/// ```
/// assert_eq!(nexus::demangle("_Z4axpyPDF16_").as_deref(), Some("axpy(_Float16*)"));
/// assert_eq!(nexus::demangle("f"), None);
/// ```
pub fn demangle(symbol: &str) -> Option<String> {
    // Anything else is a C name, though `f` alone would demangle to `float`.
    if !symbol.starts_with("_Z") {
        return None;
    }
    let by_host =
        if symbol.contains("DF16") { with_stand_ins(symbol) } else { host::demangle(symbol) };
    by_host.or_else(|| by_crate(symbol)).or_else(|| by_crate(&without_concepts(symbol)?))
}

fn with_stand_ins(symbol: &str) -> Option<String> {
    if STAND_INS.iter().any(|[_, _, printed, _]| symbol.contains(printed)) {
        return None;
    }
    let old =
        STAND_INS.iter().fold(symbol.to_owned(), |name, [new, old, ..]| name.replace(new, old));
    let name = host::demangle(&old)?;
    Some(STAND_INS.iter().fold(name, |name, [.., printed, real]| name.replace(printed, real)))
}

/// For `requires` clauses and `auto` template parameters, for names past the host's limit of 1,024
/// characters, and for hosts with no libstdc++.
fn by_crate(symbol: &str) -> Option<String> {
    let parse = cpp_demangle::ParseOptions::default().recursion_limit(256);
    let print = cpp_demangle::DemangleOptions::new().recursion_limit(256);
    let name = cpp_demangle::Symbol::new_with_options(symbol, &parse)
        .ok()?
        .demangle_with_options(&print)
        .ok()?;
    Some(name.replace("std::bfloat16_t", "__bf16"))
}

/// Rewrites the constraints of template parameters (`Tk` and a concept's name), which are not
/// printed, as something that the crate can read. Later back-references count the concept's scopes
/// but not the concept, so the scopes stay, as the type of a parameter (`Tn`).
fn without_concepts(symbol: &str) -> Option<String> {
    let mut pieces = symbol.split("Tk");
    let mut rewritten = pieces.next()?.to_owned();
    for piece in pieces {
        let nested = piece.strip_prefix('N');
        let name = nested.unwrap_or(piece);
        let mut rest = match name.strip_prefix('S') {
            Some(rest) => rest.strip_prefix('t').or_else(|| Some(rest.split_once('_')?.1))?,
            None => name,
        };
        let mut scopes = Vec::from_iter(name.strip_suffix(rest).filter(|start| !start.is_empty()));
        loop {
            let digits = rest.find(|letter: char| !letter.is_ascii_digit())?;
            let length = digits.checked_add(rest[..digits].parse().ok()?)?;
            let (part, after) = rest.split_at_checked(length)?;
            rest = after;
            if nested.is_none() || rest.starts_with('E') {
                break;
            }
            scopes.push(part);
        }
        match scopes[..] {
            [] | ["St"] => {}
            [scope] => rewritten += &format!("Tn{scope}"),
            _ => rewritten += &format!("TnN{}E", scopes.concat()),
        }
        rewritten += &rest[usize::from(nested.is_some())..];
    }
    Some(rewritten)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn rewriting_leaves_no_constraint(symbol in "_Z1kI(Tk|N|S_|St|E|1a|2é|9|i){0,12}") {
            prop_assert!(super::without_concepts(&symbol).is_none_or(|name| !name.contains("Tk")));
        }
    }
}
