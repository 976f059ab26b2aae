//! LLVM's offload binary, which OpenMP and clang's new offload driver write: one image and a
//! table of strings that describe it.

use super::Entry;
use super::bundle::{Table, is_amd, is_nvidia};
use crate::read::{Fields, c_string, span};
use crate::{Error, Result, Target, limits};

const HEADER_BYTES: usize = 32;

/// Reads the offload binary at the start of `data`.
pub(super) fn read(data: &[u8]) -> Result<Table> {
    let header = Fields::new(data, "an offload binary's header");
    let version = header.u32(4)?;
    if version != 1 {
        return Err(Error::unsupported(format_args!(
            "offload binary of version {version}; only version 1 is known"
        )));
    }
    let whole = span(data.len(), 0, header.u64(8)?);
    let data = &data[whole.ok_or_else(|| Error::truncated("an offload binary"))?];
    let outside = || Error::malformed("an offload binary points outside itself");
    let part = |offset, size| span(data.len(), offset, size).ok_or_else(outside);

    let entry = Fields::new(&data[part(header.u64(16)?, 40)?], "an offload binary's entry");
    let string_count = entry.u64(16)?.min(limits::BUNDLE_ENTRIES);
    let strings = Fields::new(&data[part(entry.u64(8)?, string_count * 16)?], "its strings");
    let text = |at| c_string(data, strings.u64(at)?).ok_or_else(outside);
    let (mut triple, mut arch) = Default::default();
    for at in (0..string_count).map(|index| index * 16) {
        match text(at)? {
            b"triple" => triple = String::from_utf8_lossy(text(at + 8)?),
            b"arch" => arch = String::from_utf8_lossy(text(at + 8)?),
            _ => {}
        }
    }
    let range = part(entry.u64(24)?, entry.u64(32)?)?;
    let target = Target::from_id(&format!("{triple}--{arch}")).unwrap_or_else(Target::unknown);
    let image = is_amd(&triple).then(|| Entry { id: String::new(), target, range });
    Ok(Table {
        entries: image.into_iter().collect(),
        end: data.len().max(HEADER_BYTES),
        nvidia: is_nvidia(&triple),
        cut_short: None,
    })
}
