//! Writing compressed offload bundles.

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::thread;

use md5::{Digest, Md5};
use zstd::zstd_safe::{CParameter, Strategy};

use super::Format;
use super::format::{BUNDLE_MAGIC, COMPRESSED_MAGIC};
use crate::{CodeObject, Error, Result, Target};

/// LLVM 22 rejects the three-field spelling of this triple.
const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
/// HIP maps code objects straight from a bundle, so each starts on a page.
const ALIGNMENT: usize = 4096;
const VERSION_2_BYTES: usize = 24;
const VERSION_3_BYTES: usize = 32;
const ZSTD: u8 = 1;
/// One target's code repeats much of the last one's, megabytes back. This is the largest window
/// that every zstd decoder accepts unasked.
const WINDOW_LOG: u32 = 27;
/// Instructions mostly repeat in three of their four bytes, and zstd's own levels look for matches
/// that short only from 18 on. These levels are remade to do so at a fraction of that cost.
const REMADE_LEVELS: RangeInclusive<i32> = 13..=17;
/// Below this size time goes to starting up, so more effort costs nothing and a thread gains none.
const SMALL_BYTES: u64 = 1 << 20;
/// About as far back as the low levels' own tables remember.
const REACH_BYTES: u64 = 16 << 20;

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
    /// The lowest level that is no larger than `clang-offload-bundler --compress`.
    pub const FAST: i32 = 4;
    /// The lowest level that finds short matches, which is where most of the gain lies.
    pub const DEFAULT: i32 = *REMADE_LEVELS.start();
    /// Higher levels gain next to nothing.
    pub const BEST: i32 = 19;
}

/// A compressed bundle.
#[derive(Clone, Debug)]
pub struct Packed {
    /// The whole file.
    pub bytes: Vec<u8>,
    /// The version of its header.
    pub version: u8,
    /// How many bytes each code object added. The first also pays for the tables, and later ones
    /// gain from what they share with earlier ones.
    pub costs: Vec<usize>,
}

/// Bundles code objects behind an empty host entry, as clang does for HIP, and compresses them
/// with zstd. The same input always gives the same bytes.
pub fn write_packed(objects: &[(&Target, &[u8])], compression: Compression) -> Result<Packed> {
    let table = table(objects);
    let pieces = pieces(&table, objects);
    let size = inflated_size(&pieces);
    // At low levels the hash takes nearly as long as compressing.
    let hash = || pieces.as_flattened().iter().fold(Md5::new(), Md5::chain_update).finalize();
    let (compressed, hash) = thread::scope(|scope| {
        let helper =
            (size >= SMALL_BYTES).then(|| thread::Builder::new().spawn_scoped(scope, hash));
        let compressed = compress(&pieces, compression.level);
        (compressed, helper.and_then(|helper| helper.ok()?.join().ok()).unwrap_or_else(hash))
    });
    let (payload, mut costs) = compressed.map_err(Error::limit)?;
    let small = u32::try_from(VERSION_2_BYTES + payload.len()).ok().zip(u32::try_from(size).ok());
    let (version, sizes) = match small.filter(|_| !compression.version_3) {
        Some((total, size)) => (2, [total, size].map(u32::to_le_bytes).concat()),
        None => {
            (3, [(VERSION_3_BYTES + payload.len()) as u64, size].map(u64::to_le_bytes).concat())
        }
    };
    let bytes =
        [&COMPRESSED_MAGIC[..], &[version, 0, ZSTD, 0], &sizes, &hash[..8], &payload].concat();
    costs[0] += bytes.len() - payload.len();
    Ok(Packed { bytes, version, costs })
}

/// The [`costs`](Packed::costs) that [`write_packed`] gives as version 2, without the work of its hash.
pub fn packed_costs(objects: &[(&Target, &[u8])], level: i32) -> Result<Vec<usize>> {
    let (_, mut costs) =
        compress(&pieces(&table(objects), objects), level).map_err(Error::limit)?;
    costs[0] += VERSION_2_BYTES;
    Ok(costs)
}

/// The start of a bundle, up to its first code object.
fn table(objects: &[(&Target, &[u8])]) -> Vec<u8> {
    let devices = objects.iter().map(|&(target, bytes)| (entry_id(target, bytes), bytes.len()));
    let entries: Vec<_> = [(HOST_ID.to_owned(), 0)].into_iter().chain(devices).collect();
    let mut table = BUNDLE_MAGIC.to_vec();
    table.extend((entries.len() as u64).to_le_bytes());
    let mut end = table.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    for (id, size) in entries {
        let offset = end.next_multiple_of(ALIGNMENT);
        table.extend([offset, size, id.len()].map(|field| (field as u64).to_le_bytes()).concat());
        table.extend(id.as_bytes());
        end = offset + size;
    }
    table.resize(table.len().next_multiple_of(ALIGNMENT), 0);
    table
}

/// Each code object behind what precedes it in the bundle: the table, or padding.
fn pieces<'a>(table: &'a [u8], objects: &[(&Target, &'a [u8])]) -> Vec<[&'a [u8]; 2]> {
    static PADDING: [u8; ALIGNMENT] = [0; ALIGNMENT];
    let mut before = table;
    let mut pieces = Vec::new();
    for &(_, bytes) in objects {
        pieces.push([before, bytes]);
        before = &PADDING[..bytes.len().next_multiple_of(ALIGNMENT) - bytes.len()];
    }
    pieces.extend(objects.is_empty().then_some([table, &[]]));
    pieces
}

/// `hipv4` tells HIP to trust the id's features, which code before version 4 does not state.
fn entry_id(target: &Target, bytes: &[u8]) -> String {
    let is_old = CodeObject::parse(bytes).is_ok_and(|object| object.version() < 4);
    let kind = if is_old || Format::of(bytes) == Some(Format::Bitcode) { "hip" } else { "hipv4" };
    let architecture = if *target == Target::spirv() { "spirv64" } else { "amdgcn" };
    format!("{kind}-{architecture}-amd-amdhsa--{target}")
}

fn inflated_size(pieces: &[[&[u8]; 2]]) -> u64 {
    pieces.as_flattened().iter().map(|piece| piece.len() as u64).sum()
}

/// One zstd frame, and how many of its bytes each piece took.
fn compress(pieces: &[[&[u8]; 2]], level: i32) -> io::Result<(Vec<u8>, Vec<usize>)> {
    let size = inflated_size(pieces);
    let level = if size < SMALL_BYTES && level == Compression::FAST { level + 1 } else { level };
    let mut encoder = zstd::Encoder::new(Vec::new(), level)?;
    encoder.set_pledged_src_size(Some(size))?;
    let has_far_matches = pieces.len() > 1 || size > REACH_BYTES;
    for parameter in parameters(level, has_far_matches) {
        encoder.set_parameter(parameter)?;
    }
    let mut costs = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        let start = encoder.get_ref().len();
        piece.iter().try_for_each(|part| encoder.write_all(part))?;
        if index + 1 == pieces.len() {
            encoder.do_finish()?
        } else {
            encoder.flush()?
        }
        costs.push(encoder.get_ref().len() - start);
    }
    Ok((encoder.finish()?, costs))
}

fn parameters(level: i32, has_far_matches: bool) -> Vec<CParameter> {
    let mut parameters = vec![CParameter::WindowLog(WINDOW_LOG)];
    // At low levels, the coarse matches of the long search displace better ones nearby.
    if has_far_matches || level >= *REMADE_LEVELS.start() {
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
    parameters
}
