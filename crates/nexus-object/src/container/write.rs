//! Writing offload bundles, plain and compressed.

use std::io;
use std::ops::RangeInclusive;

use md5::{Digest, Md5};
use zstd::zstd_safe::{CParameter, Strategy};

use super::Format;
use super::format::{BUNDLE_MAGIC, COMPRESSED_MAGIC};
use crate::{CodeObject, Error, Result, Target};

/// LLVM 22 rejects the three-field spelling of this triple.
const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
/// HIP maps code objects straight from a bundle, so each starts on a page.
const ALIGNMENT: usize = 4096;
/// One target's code repeats much of the last one's, megabytes back. This is the largest window
/// that every zstd decoder accepts unasked.
const WINDOW_LOG: u32 = 27;
/// Instructions mostly repeat in three of their four bytes, and zstd's own levels look for matches
/// that short only from 18 on. These levels are remade to do so at a fraction of that cost.
const REMADE_LEVELS: RangeInclusive<i32> = 13..=17;

/// How to compress a bundle.
#[derive(Clone, Copy, Debug)]
pub struct Compression {
    /// One of [`LEVELS`](Self::LEVELS).
    pub level: i32,
    /// Write version 3 even if the sizes fit version 2. HIP 6.3 refuses version 3.
    pub version_3: bool,
}

impl Compression {
    /// The levels, on zstd's scale.
    pub const LEVELS: RangeInclusive<i32> = 1..=22;
    /// The lowest level that is no larger than `clang-offload-bundler --compress` on small files.
    pub const FAST: i32 = 5;
    /// The lowest level that finds short matches, which is where most of the gain lies.
    pub const DEFAULT: i32 = *REMADE_LEVELS.start();
    /// Higher levels gain next to nothing.
    pub const BEST: i32 = 19;
}

/// Bundles code objects behind an empty host entry, as clang does for HIP.
pub fn write_bundle(objects: &[(&Target, &[u8])]) -> Vec<u8> {
    let devices = objects.iter().map(|&(target, bytes)| (entry_id(target, bytes), bytes));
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

/// `hipv4` tells HIP to trust the id's features, which code before version 4 does not state.
fn entry_id(target: &Target, bytes: &[u8]) -> String {
    let is_old = CodeObject::parse(bytes).is_ok_and(|object| object.version() < 4);
    let kind = if is_old || Format::of(bytes) == Some(Format::Bitcode) { "hip" } else { "hipv4" };
    let architecture = if *target == Target::spirv() { "spirv64" } else { "amdgcn" };
    format!("{kind}-{architecture}-amd-amdhsa--{target}")
}

/// Compresses a bundle with zstd. The same input always gives the same bytes.
pub fn write_compressed(bundle: &[u8], compression: Compression) -> Result<Vec<u8>> {
    let payload = compress(bundle, compression.level).map_err(Error::limit)?;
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

fn compress(bundle: &[u8], level: i32) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(level)?;
    let mut parameters = vec![CParameter::WindowLog(WINDOW_LOG)];
    if level >= *REMADE_LEVELS.start() {
        // Below this, its coarse matches displace better ones.
        parameters.push(CParameter::EnableLongDistanceMatching(true));
    }
    if REMADE_LEVELS.contains(&level) {
        let step = level.abs_diff(*REMADE_LEVELS.start());
        parameters.extend([
            CParameter::Strategy(if step < 2 {
                Strategy::ZSTD_btopt
            } else {
                Strategy::ZSTD_btultra
            }),
            CParameter::MinMatch(3),
            CParameter::SearchLog(1 + step / 2),
            CParameter::TargetLength(16 + 6 * step),
            CParameter::ChainLog(16 + step),
            CParameter::HashLog(20),
        ]);
    }
    parameters.into_iter().try_for_each(|parameter| compressor.set_parameter(parameter))?;
    compressor.compress(bundle)
}
