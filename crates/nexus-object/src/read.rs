//! Bounds-checked little-endian reads.

use std::ops::Range;

use crate::{Error, Result};

/// The range of `size` bytes at `offset`, if it lies within `length` bytes.
pub(crate) fn span(length: usize, offset: u64, size: u64) -> Option<Range<usize>> {
    let end = offset.checked_add(size).filter(|&end| end <= length as u64)?;
    Some(offset as usize..end as usize)
}

/// The text before the first NUL at `offset`.
pub(crate) fn c_string(data: &[u8], offset: u64) -> Option<&[u8]> {
    let rest = data.get(usize::try_from(offset).ok()?..)?;
    Some(&rest[..memchr::memchr(0, rest)?])
}

/// The fixed fields of a structure, which is named in errors.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    data: &'a [u8],
    what: &'static str,
}

impl<'a> Fields<'a> {
    pub(crate) fn new(data: &'a [u8], what: &'static str) -> Self {
        Self { data, what }
    }

    pub(crate) fn array<const N: usize>(self, offset: u64) -> Result<[u8; N]> {
        usize::try_from(offset)
            .ok()
            .and_then(|offset| self.data.get(offset..)?.first_chunk().copied())
            .ok_or_else(|| Error::truncated(self.what))
    }

    pub(crate) fn u16(self, offset: u64) -> Result<u16> {
        self.array(offset).map(u16::from_le_bytes)
    }

    pub(crate) fn u32(self, offset: u64) -> Result<u32> {
        self.array(offset).map(u32::from_le_bytes)
    }

    pub(crate) fn u64(self, offset: u64) -> Result<u64> {
        self.array(offset).map(u64::from_le_bytes)
    }
}
