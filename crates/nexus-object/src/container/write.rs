//! Writing offload bundles, plain and compressed.

use md5::{Digest, Md5};

use super::format::{BUNDLE_MAGIC, COMPRESSED_MAGIC};
use crate::{Error, Result, Target};

/// LLVM 22 rejects the three-field spelling of this triple.
const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
/// HIP maps code objects straight from a bundle, so each starts on a page.
const ALIGNMENT: usize = 4096;

/// How to compress a bundle.
#[derive(Clone, Copy, Debug)]
pub struct Compression {
    /// The zstd level.
    pub level: i32,
    /// Write version 3 even if the sizes fit version 2. HIP 6.3 refuses version 3.
    pub version_3: bool,
}

/// Bundles code objects behind an empty host entry, as clang does for HIP.
pub fn write_bundle(objects: &[(&Target, &[u8])]) -> Vec<u8> {
    let devices =
        objects.iter().map(|(t, bytes)| (format!("hipv4-amdgcn-amd-amdhsa--{t}"), *bytes));
    let entries: Vec<_> = [(HOST_ID.to_owned(), &[][..])].into_iter().chain(devices).collect();
    let mut bundle = BUNDLE_MAGIC.to_vec();
    bundle.extend((entries.len() as u64).to_le_bytes());
    let mut end = bundle.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    for (id, bytes) in &entries {
        let offset = end.next_multiple_of(ALIGNMENT);
        for field in [offset, bytes.len(), id.len()] {
            bundle.extend((field as u64).to_le_bytes());
        }
        bundle.extend(id.as_bytes());
        end = offset + bytes.len();
    }
    bundle.reserve_exact(end - bundle.len());
    for (_, bytes) in &entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        bundle.extend_from_slice(bytes);
    }
    bundle
}

/// Compresses a bundle with zstd.
pub fn write_compressed(bundle: &[u8], compression: Compression) -> Result<Vec<u8>> {
    let payload = zstd::bulk::compress(bundle, compression.level).map_err(Error::limit)?;
    let small = u32::try_from(payload.len() + 24).ok().zip(u32::try_from(bundle.len()).ok());
    let mut file = COMPRESSED_MAGIC.to_vec();
    match small.filter(|_| !compression.version_3) {
        Some((total, size)) => {
            file.extend([2, 0, 1, 0]);
            file.extend([total, size].map(u32::to_le_bytes).as_flattened());
        }
        None => {
            file.extend([3, 0, 1, 0]);
            let sizes = [payload.len() as u64 + 32, bundle.len() as u64];
            file.extend(sizes.map(u64::to_le_bytes).as_flattened());
        }
    }
    file.extend(&Md5::digest(bundle)[..8]);
    file.extend(payload);
    Ok(file)
}
