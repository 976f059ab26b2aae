//! Writing the entries that stay as DWARF of each unit's own version.
//!
//! gimli's writer is not used because it can only point a unit at a line table that it has
//! encoded itself, and these must stay as they are.

use std::ops::Range;

use foldhash::HashMap;
use gimli::leb128::write::Leb128;
use gimli::{DwAt, DwForm, DwTag, SectionId};

use super::tree::{Entry, Tree, Unit, Value};
use crate::{Error, Result};

const ADDRESS_BYTES: u8 = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Abbreviation {
    tag: DwTag,
    has_children: bool,
    attributes: Vec<(DwAt, DwForm)>,
}

/// A reference that is filled in once every entry has its place.
struct Reference {
    at: usize,
    to: usize,
    /// The offset that it counts from: its unit's, or 0 if it leaves the unit.
    base: usize,
}

#[derive(Default)]
struct Encoder<'a> {
    info: Vec<u8>,
    abbrev: Vec<u8>,
    strings: Vec<u8>,
    ranges: Vec<u8>,
    rnglists: Vec<u8>,
    abbreviations: HashMap<Abbreviation, u64>,
    known_strings: HashMap<&'a [u8], usize>,
    /// Nested calls often cover the very same code. The flag says that a list is in `rnglists`.
    known_lists: HashMap<(bool, &'a [Range<u64>]), usize>,
    /// The new offset of each entry that has been written, by its old one.
    moved: HashMap<usize, usize>,
    references: Vec<Reference>,
}

/// Where an entry is written.
struct Context<'a> {
    tree: &'a Tree<'a>,
    unit: &'a Unit,
    unit_offset: usize,
    /// The start of the function. Lists that count from it repeat between similar functions.
    base: u64,
}

/// The new contents of the sections that hold entries and what they point to.
pub(super) fn encode(tree: &Tree) -> Result<[(SectionId, Vec<u8>); 5]> {
    let mut out = Encoder { strings: tree.pinned_strings.to_vec(), ..Encoder::default() };
    for unit in &tree.units {
        out.unit(tree, unit)?;
    }
    for Reference { at, to, base } in out.references {
        let moved = out.moved.get(&to);
        let moved = moved.ok_or_else(|| Error::malformed("damaged DWARF: a stray reference"))?;
        out.info[at..at + 4].copy_from_slice(&offset(moved - base)?);
    }
    out.abbrev.push(0);
    if !out.rnglists.is_empty() {
        set_length(&mut out.rnglists)?;
    }
    Ok([
        (SectionId::DebugInfo, out.info),
        (SectionId::DebugAbbrev, out.abbrev),
        (SectionId::DebugStr, out.strings),
        (SectionId::DebugRanges, out.ranges),
        (SectionId::DebugRngLists, out.rnglists),
    ])
}

impl<'a> Encoder<'a> {
    fn unit(&mut self, tree: &'a Tree<'a>, unit: &'a Unit) -> Result<()> {
        let unit_offset = self.info.len();
        self.info.extend([0; 4]);
        self.info.extend(unit.version.to_le_bytes());
        // All units share the abbreviations at offset 0.
        self.info.extend(match unit.version {
            5.. => &[gimli::DW_UT_compile.0, ADDRESS_BYTES, 0, 0, 0, 0][..],
            _ => &[0, 0, 0, 0, ADDRESS_BYTES][..],
        });
        let mut context = Context { tree, unit, unit_offset, base: 0 };
        // `None` ends a list of children.
        let mut pending = vec![Some(unit.entries.start)];
        while let Some(next) = pending.pop() {
            let Some(entry) = next.map(|index| &tree.entries[index]) else {
                self.info.push(0);
                continue;
            };
            if entry.tag != gimli::DW_TAG_inlined_subroutine {
                context.base = entry.start().unwrap_or(0);
            }
            let children = entry.children.iter().filter(|&&child| tree.entries[child].stays);
            let has_children = children.clone().next().is_some();
            self.entry(&context, entry, has_children)?;
            pending.extend(has_children.then_some(None));
            pending.extend(children.rev().copied().map(Some));
        }
        set_length(&mut self.info[unit_offset..])
    }

    fn entry(&mut self, context: &Context, entry: &'a Entry, has_children: bool) -> Result<()> {
        self.moved.insert(entry.offset, self.info.len());
        let attributes = entry.attributes.iter();
        let attributes =
            attributes.filter_map(|(name, value)| Some((*name, context.form(value)?, value)));
        let forms = attributes.clone().map(|(name, form, _)| (name, form)).collect();
        let code = self.code(Abbreviation { tag: entry.tag, has_children, attributes: forms });
        push_number(&mut self.info, code);
        for (_, form, value) in attributes {
            self.value(context, form, value)?;
        }
        Ok(())
    }

    fn code(&mut self, abbreviation: Abbreviation) -> u64 {
        let next = self.abbreviations.len() as u64 + 1;
        *self.abbreviations.entry(abbreviation).or_insert_with_key(|new| {
            let head = [next, new.tag.0.into(), new.has_children.into()];
            let pairs = new.attributes.iter().flat_map(|(name, form)| [name.0, form.0]);
            for number in head.into_iter().chain(pairs.map(u64::from)).chain([0, 0]) {
                push_number(&mut self.abbrev, number);
            }
            next
        })
    }

    fn value(&mut self, context: &Context, form: DwForm, value: &'a Value) -> Result<()> {
        match *value {
            Value::Number(number) => push_number(&mut self.info, number),
            Value::Flag => self.info.extend((form == gimli::DW_FORM_flag).then_some(1)),
            Value::Address(address) => self.info.extend(address.to_le_bytes()),
            Value::LineTable(at) => self.info.extend(offset(at as usize)?),
            Value::Inline(text) => push_text(&mut self.info, text),
            Value::Shared(text) => {
                let next = self.strings.len();
                let at = *self.known_strings.entry(text).or_insert_with(|| {
                    push_text(&mut self.strings, text);
                    next
                });
                self.info.extend(offset(at)?);
            }
            Value::Ranges(ref ranges) => {
                let at = self.list(context, ranges);
                self.info.extend(offset(at)?);
            }
            Value::Reference(to) => {
                let base = if form == gimli::DW_FORM_ref4 { context.unit_offset } else { 0 };
                self.references.push(Reference { at: self.info.len(), to, base });
                // In DWARF 2 a reference to another unit is as wide as an address.
                let wide = form == gimli::DW_FORM_ref_addr && context.unit.version == 2;
                self.info.extend(&[0; 8][..if wide { 8 } else { 4 }]);
            }
        }
        Ok(())
    }

    fn list(&mut self, context: &Context, ranges: &'a [Range<u64>]) -> usize {
        let modern = context.unit.version >= 5;
        let base = ranges.iter().map(|range| range.start).fold(context.base, u64::min);
        *self.known_lists.entry((modern, ranges)).or_insert_with(|| match modern {
            true => push_rnglist(&mut self.rnglists, base, ranges),
            false => push_ranges(&mut self.ranges, base, ranges),
        })
    }
}

impl Context<'_> {
    /// `None` for a reference to something that does not stay.
    fn form(&self, value: &Value) -> Option<DwForm> {
        let modern = self.unit.version >= 4;
        Some(match value {
            Value::Number(_) => gimli::DW_FORM_udata,
            Value::Flag if modern => gimli::DW_FORM_flag_present,
            Value::Flag => gimli::DW_FORM_flag,
            Value::Address(_) => gimli::DW_FORM_addr,
            Value::Ranges(_) | Value::LineTable(_) if modern => gimli::DW_FORM_sec_offset,
            Value::Ranges(_) | Value::LineTable(_) => gimli::DW_FORM_data4,
            Value::Inline(_) => gimli::DW_FORM_string,
            Value::Shared(_) => gimli::DW_FORM_strp,
            Value::Reference(to) if self.unit.entries.contains(&self.tree.find(*to)?) => {
                gimli::DW_FORM_ref4
            }
            Value::Reference(_) => gimli::DW_FORM_ref_addr,
        })
    }
}

/// Adds a list to `.debug_rnglists`, and returns its offset.
fn push_rnglist(section: &mut Vec<u8>, base: u64, ranges: &[Range<u64>]) -> usize {
    if section.is_empty() {
        // The length, the version, the sizes of an address and a segment, and no table of offsets.
        section.extend([0, 0, 0, 0, 5, 0, ADDRESS_BYTES, 0, 0, 0, 0, 0]);
    }
    let at = section.len();
    section.push(gimli::DW_RLE_base_address.0);
    section.extend(base.to_le_bytes());
    for range in ranges {
        section.push(gimli::DW_RLE_offset_pair.0);
        push_number(section, range.start - base);
        push_number(section, range.end - base);
    }
    section.push(gimli::DW_RLE_end_of_list.0);
    at
}

/// Adds a list to `.debug_ranges`, and returns its offset.
fn push_ranges(section: &mut Vec<u8>, base: u64, ranges: &[Range<u64>]) -> usize {
    let at = section.len();
    let pairs = ranges.iter().flat_map(|range| [range.start - base, range.end - base]);
    let words = [u64::MAX, base].into_iter().chain(pairs).chain([0, 0]);
    section.extend(words.flat_map(u64::to_le_bytes));
    at
}

fn push_number(section: &mut Vec<u8>, number: u64) {
    section.extend(Leb128::unsigned(number).bytes());
}

fn push_text(section: &mut Vec<u8>, text: &[u8]) {
    section.extend(text);
    section.push(0);
}

/// Fills in the length with which a unit or a table starts.
fn set_length(unit: &mut [u8]) -> Result<()> {
    let (length, rest) = unit.split_at_mut(4);
    length.copy_from_slice(&offset(rest.len())?);
    Ok(())
}

fn offset(value: usize) -> Result<[u8; 4]> {
    let value = u32::try_from(value).map_err(|_| Error::limit("a debug section is past 4 GiB"))?;
    Ok(value.to_le_bytes())
}
