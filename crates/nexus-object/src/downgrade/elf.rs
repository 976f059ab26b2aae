//! Replacing and dropping sections that are not loaded, while every loaded byte stays in place.

use std::borrow::Cow;
use std::io::Write;

use object::read::elf::{CompressionHeader, FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian as LE, elf, pod};

use crate::read::span;
use crate::{Error, Result};

type Header = elf::FileHeader64<LE>;
type Section = elf::SectionHeader64<LE>;

/// A section that is not loaded gains nothing from more, and a damaged header may ask for any.
const MOST_ALIGNMENT: u64 = 4096;
const ZSTD_LEVEL: i32 = 12;

/// What becomes of a section.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate<'a> {
    Keep,
    Drop,
    /// New contents, which are compressed if the old ones were.
    Replace(&'a [u8]),
}

/// Rewrites an ELF file, asking `fate_of` about the name of each section that is not loaded.
/// Gives `None` if the file would not shrink.
pub(super) fn rewrite<'a>(
    file: &[u8],
    fate_of: impl Fn(&str) -> Fate<'a>,
) -> Result<Option<Vec<u8>>> {
    let header = Header::parse(file)?;
    let sections = header.section_headers(LE, file)?;
    if sections.len() != usize::from(header.e_shnum(LE)) {
        return Err(Error::unsupported("a code object with more than 65,279 sections"));
    }
    let fates = fates(header, file, fate_of)?;
    let numbers = Numbers::new(&fates);

    let mut out = file[..loaded_end(header, file)?].to_vec();
    let mut table = Vec::new();
    for (old, &fate) in sections.iter().zip(&fates).filter(|(_, fate)| **fate != Fate::Drop) {
        let mut new = *old;
        numbers.update_links(&mut new);
        if !is_loaded(old) && old.sh_type(LE) != elf::SHT_NULL {
            let contents = match fate {
                Fate::Replace(contents) => stored_like(&mut new, file, contents)?,
                _ if old.sh_type(LE) == elf::SHT_SYMTAB => numbers.symbols(old.data(LE, file)?)?,
                _ => old.data(LE, file)?.into(),
            };
            new.sh_offset.set(LE, append(&mut out, &contents, old.sh_addralign(LE)));
            new.sh_size.set(LE, contents.len() as u64);
        }
        table.push(new);
        if out.len() >= file.len() {
            return Ok(None);
        }
    }

    let mut header = *header;
    header.e_shoff.set(LE, append(&mut out, pod::bytes_of_slice(&table), 8));
    header.e_shnum.set(LE, table.len() as u16);
    let names = numbers.of(header.e_shstrndx(LE).0.into()).unwrap_or(0);
    header.e_shstrndx.set(LE, elf::SymbolSection(names));
    out[..size_of::<Header>()].copy_from_slice(pod::bytes_of(&header));
    Ok((out.len() < file.len()).then_some(out))
}

fn fates<'a>(
    header: &Header,
    file: &[u8],
    fate_of: impl Fn(&str) -> Fate<'a>,
) -> Result<Vec<Fate<'a>>> {
    let table = header.sections(LE, file)?;
    let mut fates = Vec::new();
    for section in table.iter() {
        let name = String::from_utf8_lossy(table.section_name(LE, section)?);
        fates.push(if is_loaded(section) { Fate::Keep } else { fate_of(&name) });
    }
    for (index, section) in table.iter().enumerate() {
        // `--emit-relocs` leaves relocations, which would no longer fit their section.
        let of = fates.get(section.sh_info(LE) as usize);
        if is_relocations(section) && !is_loaded(section) && of != Some(&Fate::Keep) {
            fates[index] = Fate::Drop;
        }
    }
    // The dynamic symbols name loaded sections by number, so those numbers must not change.
    let numbered = table.iter().rposition(is_loaded).unwrap_or(0);
    for fate in fates[..numbered].iter_mut().filter(|fate| **fate == Fate::Drop) {
        *fate = Fate::Replace(&[]);
    }
    Ok(fates)
}

fn is_loaded(section: &Section) -> bool {
    section.sh_flags(LE).0 & elf::SHF_ALLOC.0 != 0
}

fn is_relocations(section: &Section) -> bool {
    matches!(section.sh_type(LE), elf::SHT_REL | elf::SHT_RELA)
}

/// The end of the last thing that a loader reads.
fn loaded_end(header: &Header, file: &[u8]) -> Result<usize> {
    let segments = header.program_headers(LE, file)?;
    let sections = header.section_headers(LE, file)?.iter().filter(|section| is_loaded(section));
    let parts = (segments.iter().map(|segment| segment.file_range(LE)))
        .chain(sections.filter_map(|section| section.file_range(LE)))
        .chain([(header.e_phoff(LE), size_of_val(segments) as u64)]);
    parts.filter(|&(_, size)| size > 0).try_fold(size_of::<Header>(), |end, (offset, size)| {
        let part = span(file.len(), offset, size);
        Ok(end.max(part.ok_or_else(|| Error::truncated("a loaded segment"))?.end))
    })
}

/// Returns the offset at which `contents` were put.
fn append(out: &mut Vec<u8>, contents: &[u8], alignment: u64) -> u64 {
    let offset = out.len().next_multiple_of(alignment.clamp(1, MOST_ALIGNMENT) as usize);
    out.resize(offset, 0);
    out.extend_from_slice(contents);
    offset as u64
}

/// Compresses `contents` the way that `section` was, if that makes them smaller.
fn stored_like<'a>(
    section: &mut Section,
    file: &[u8],
    contents: &'a [u8],
) -> Result<Cow<'a, [u8]>> {
    let Some((&(mut header), ..)) = section.compression(LE, file)? else {
        return Ok(contents.into());
    };
    header.ch_size.set(LE, contents.len() as u64);
    let mut stored = pod::bytes_of(&header).to_vec();
    let written = if header.ch_type(LE) == elf::ELFCOMPRESS_ZSTD {
        zstd::stream::copy_encode(contents, &mut stored, ZSTD_LEVEL)
    } else {
        let mut encoder = flate2::write::ZlibEncoder::new(&mut stored, flate2::Compression::best());
        encoder.write_all(contents).and_then(|()| encoder.try_finish())
    };
    written.map_err(Error::limit)?;
    if stored.len() < contents.len() {
        return Ok(stored.into());
    }
    section.sh_flags.set(LE, elf::SectionFlags(section.sh_flags(LE).0 & !elf::SHF_COMPRESSED.0));
    Ok(contents.into())
}

/// The new number of each section that stays.
struct Numbers(Vec<Option<u16>>);

impl Numbers {
    fn new(fates: &[Fate]) -> Self {
        let mut numbers = 0..;
        Self(fates.iter().map(|fate| (*fate != Fate::Drop).then(|| numbers.next())?).collect())
    }

    fn of(&self, old: u32) -> Option<u16> {
        *self.0.get(old as usize)?
    }

    fn update_links(&self, section: &mut Section) {
        let new = |old| self.of(old).unwrap_or(0).into();
        section.sh_link.set(LE, new(section.sh_link(LE)));
        if is_relocations(section) {
            section.sh_info.set(LE, new(section.sh_info(LE)));
        }
    }

    /// A symbol in a dropped section becomes absolute, so that the others keep their numbers.
    fn symbols<'a>(&self, table: &[u8]) -> Result<Cow<'a, [u8]>> {
        let mut table = table.to_vec();
        let symbols = pod::slice_from_all_bytes_mut::<elf::Sym64<LE>>(&mut table);
        for symbol in symbols.map_err(|()| Error::truncated("the last symbol"))? {
            if let Some(new) = self.0.get(usize::from(symbol.st_shndx.get(LE).0)) {
                symbol.st_shndx.set(LE, new.map_or(elf::SHN_ABS, elf::SymbolSection));
            }
        }
        Ok(table.into())
    }
}
