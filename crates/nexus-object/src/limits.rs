//! The sizes past which input is refused before any work is done on it.

use crate::{Error, Result};

/// The most that one compressed bundle or wheel member may inflate to.
pub const INFLATED_BYTES: u64 = 32 << 30;
/// The most that one code object or debug section, which is held whole, may inflate to.
pub const OBJECT_BYTES: u64 = 4 << 30;
/// The most entries in one bundle.
pub const BUNDLE_ENTRIES: u64 = 4096;
/// The longest id of a bundle's entry.
pub const ENTRY_ID_BYTES: u64 = 4096;
/// The deepest nesting of containers, as in wheel, archive, object file, bundle.
pub const NESTING: usize = 8;
/// The deepest nesting of maps and lists in metadata.
pub const METADATA_NESTING: usize = 32;

/// Refuses `what` if it claims to inflate to more than `limit` bytes.
pub fn check_size(what: &str, claimed: u64, limit: u64) -> Result<()> {
    if claimed <= limit {
        return Ok(());
    }
    Err(Error::limit(format_args!(
        "{what} inflates to {claimed} bytes, past the limit of {} GiB",
        limit >> 30
    )))
}

/// Refuses a container that claims `count` entries.
pub(crate) fn check_entries(count: u64) -> Result<()> {
    if count <= BUNDLE_ENTRIES {
        return Ok(());
    }
    Err(Error::limit(format_args!(
        "a bundle claims {count} entries, past the limit of {BUNDLE_ENTRIES}"
    )))
}

/// Refuses a container that lies `depth` containers deep.
pub fn check_nesting(depth: usize) -> Result<()> {
    if depth < NESTING {
        return Ok(());
    }
    Err(Error::limit(format_args!("containers are nested past the limit of {NESTING} levels")))
}
