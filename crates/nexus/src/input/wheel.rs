//! Searching the members of a wheel or another zip file.

use std::io::{self, Cursor, Read, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use nexus_object::container::Format;
use nexus_object::limits;
use rayon::prelude::*;
use zip::ZipArchive;

use super::discover::Search;
use super::mapping;
use crate::object::{Holder, InputFile, Member};
use crate::{Error, ErrorKind, Result};

/// How much of a wheel is inflated into memory. The rest goes to unnamed temporary files.
const MEMORY_BYTES: u64 = 128 << 20;
const MEMBER_MEMORY_BYTES: u64 = 8 << 20;

type Archive = ZipArchive<Cursor<Bytes>>;

pub(super) fn members(
    search: &Search,
    wheel: &Arc<InputFile>,
    depth: usize,
) -> Result<Vec<Holder>> {
    let archive = Archive::new(Cursor::new(wheel.bytes.clone())).map_err(|cause| {
        Error::new(
            ErrorKind::Damaged,
            format_args!("{wheel}: damaged or truncated zip file: {cause}"),
        )
    })?;
    let inflated = archive.decompressed_size().unwrap_or(0).try_into().unwrap_or(u64::MAX);
    limits::check_size("the zip file", inflated, limits::INFLATED_BYTES)
        .map_err(|e| Error::data(wheel, &e))?;
    let task = (depth == 0).then(|| search.context.task("searching the wheel", archive.len()));
    let in_memory = AtomicU64::new(0);
    let search_member = |archive: &mut Archive, index| {
        let member =
            member(archive, index, wheel, &in_memory).map_err(|error| search.context.report(error));
        let holders =
            member.ok().flatten().map(|member| search.contents(&Arc::new(member), depth + 1));
        task.as_ref().inspect(|task| task.advance(1));
        holders.unwrap_or_default()
    };
    let indices = (0..archive.len()).into_par_iter().with_max_len(1);
    Ok(indices.map_with(archive, search_member).flatten_iter().collect())
}

/// Inflates a member, unless its first bytes show that it cannot hold GPU code.
fn member(
    archive: &mut Archive,
    index: usize,
    wheel: &InputFile,
    in_memory: &AtomicU64,
) -> Result<Option<InputFile>> {
    let name = archive.name_for_index(index).and_then(|name| Some(name.ok()?.into_owned()));
    let name = name.unwrap_or_else(|| format!("member {index}"));
    let damaged =
        |cause: io::Error| Error::new(ErrorKind::Damaged, format_args!("{wheel}({name}): {cause}"));
    let mut entry = archive.by_index(index).map_err(|cause| damaged(cause.into()))?;
    let (size, stored_bytes) = (entry.size(), entry.compressed_size());
    let mut bytes = Vec::new();
    entry.by_ref().take(Format::MAGIC_BYTES as u64).read_to_end(&mut bytes).map_err(damaged)?;
    if Format::of(&bytes).is_none() {
        return Ok(None);
    }
    // One byte more than is left, so that the reader reaches the end and checks the CRC.
    let mut rest = entry.take(size.saturating_sub(bytes.len() as u64) + 1);
    let bytes = if size <= MEMBER_MEMORY_BYTES && in_memory.fetch_add(size, Relaxed) < MEMORY_BYTES
    {
        bytes.reserve(size as usize);
        rest.read_to_end(&mut bytes).map_err(damaged)?;
        bytes.into()
    } else {
        let no_room = |cause| Error::io(&std::env::temp_dir(), cause);
        let file = tempfile::tempfile().map_err(no_room)?;
        let mut writer = io::BufWriter::with_capacity(1 << 20, &file);
        writer.write_all(&bytes).map_err(no_room)?;
        io::copy(&mut rest, &mut writer).map_err(|cause| match cause.raw_os_error() {
            Some(_) => no_room(cause),
            None => damaged(cause),
        })?;
        writer.flush().and_then(|()| mapping::contents(&file)).map_err(no_room)?
    };
    let name = match &wheel.member {
        Some(outer) => format!("{}/{name}", outer.name),
        None => name,
    };
    let member = Some(Member { name, stored_bytes });
    Ok(Some(InputFile { path: wheel.path.clone(), member, bytes, built: None }))
}
