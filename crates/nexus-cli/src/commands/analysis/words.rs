//! Short phrases that `explain` and `diff` share.

use nexus::analysis::{Class, Location};

use crate::terminal;

pub fn class_name(class: Class) -> &'static str {
    match class {
        Class::ScalarMemory => "smem",
        class => class.name(),
    }
}

/// `gemm.hip:42`, or else the address.
pub fn place(location: Option<&Location>, address: u64) -> String {
    location.map_or_else(|| format!("{address:#x}"), Location::to_string)
}

/// The text of a line, cut to fit beside `used` columns.
pub fn source(location: Option<&Location>, used: usize) -> String {
    let text = location.and_then(Location::text).unwrap_or_default().trim();
    let mut letters = text.chars();
    let kept: String = letters.by_ref().take(terminal::name_width(used).min(80)).collect();
    if letters.next().is_some() { kept + "…" } else { kept }
}
