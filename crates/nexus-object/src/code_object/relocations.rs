//! Relocations: applied to DWARF, and read to learn which functions code refers to.

use std::borrow::Cow;

use object::read::elf::{Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex, elf};

use super::CodeObject;
use super::symbols::SymbolTable;
use crate::Result;
use crate::read::span;

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;
const R_AMDGPU_REL32_LO: u32 = 10;
const R_AMDGPU_GOTPCREL32_LO: u32 = 8;
const R_AMDGPU_RELATIVE64: u32 = 13;

/// The literal of a pc-relative pair is 4 bytes past the pc, which its addend makes up for.
const LITERAL_PAST_PC: u64 = 4;

fn kind(relocation: &elf::Rela64<LE>) -> u32 {
    relocation.r_info.get(LE) as u32
}

impl<'a> CodeObject<'a> {
    /// Fills in the addresses and offsets that a debug section of a relocatable object lacks.
    pub(super) fn relocate(&self, section: SectionIndex, contents: &mut Cow<[u8]>) -> Result<()> {
        let symbols = self.symbol_table()?;
        for (_, relocations) in self.relocation_sections().filter(|&(of, _)| of == section) {
            for relocation in relocations {
                let width = match kind(relocation) {
                    R_AMDGPU_ABS64 => 8,
                    R_AMDGPU_ABS32 => 4,
                    _ => continue,
                };
                let place = span(contents.len(), relocation.r_offset(LE), width);
                if let Some((place, value)) = place.zip(self.value(&symbols, relocation)) {
                    contents.to_mut()[place]
                        .copy_from_slice(&value.to_le_bytes()[..width as usize]);
                }
            }
        }
        Ok(())
    }

    /// Pairs of a place and the address that it will refer to, sorted by place. The places are
    /// literals in the code of a relocatable object, and GOT slots in a linked one.
    pub(super) fn references(&self) -> Result<Vec<(u64, u64)>> {
        let mut references = Vec::new();
        if self.is_relocatable() {
            let symbols = self.symbol_table()?;
            for (section, relocations) in self.relocation_sections() {
                let pc_relative = [R_AMDGPU_REL32_LO, R_AMDGPU_GOTPCREL32_LO];
                let calls = relocations.iter().filter(|r| pc_relative.contains(&kind(r)));
                references.extend(calls.filter_map(|r| {
                    let place = self.base_of(section).wrapping_add(r.r_offset(LE));
                    Some((place, self.value(&symbols, r)?.wrapping_sub(LITERAL_PAST_PC)))
                }));
            }
        } else {
            let symbols = self.dynamic_symbols()?;
            references.extend(self.dynamic_relocations()?.iter().filter_map(|r| {
                let value = match kind(r) {
                    R_AMDGPU_RELATIVE64 => r.r_addend(LE) as u64,
                    _ => self.value(&symbols, r)?,
                };
                Some((r.r_offset(LE), value))
            }));
        }
        references.sort_unstable();
        Ok(references)
    }

    fn relocation_sections(
        &self,
    ) -> impl Iterator<Item = (SectionIndex, &'a [elf::Rela64<LE>])> + '_ {
        self.sections.iter().filter_map(|s| Some((s.info_link(LE), s.rela(LE, self.data).ok()??.0)))
    }

    fn value(&self, table: &SymbolTable, relocation: &elf::Rela64<LE>) -> Option<u64> {
        let symbol = table.symbols.get((relocation.r_info.get(LE) >> 32) as usize)?;
        let address = (!symbol.is_undefined(LE)).then(|| self.address_of(symbol))?;
        Some(address.wrapping_add_signed(relocation.r_addend(LE)))
    }
}
