//! The tables that the loader uses, which remain when the section headers are stripped.

use object::read::elf::{Dyn, GnuHashTable, HashTable, ProgramHeader};
use object::{LittleEndian as LE, Pod, elf, pod};

use super::symbols::SymbolTable;
use super::{CodeObject, Header};
use crate::{Error, Result};

impl<'a> CodeObject<'a> {
    pub(super) fn dynamic_symbols(&self) -> Result<SymbolTable<'a>> {
        let (Some(symbols), Some(strings)) =
            (self.table(elf::DT_SYMTAB), self.table(elf::DT_STRTAB))
        else {
            return Ok(SymbolTable::default());
        };
        // Only a hash table says how many symbols there are.
        let count = match (self.table(elf::DT_HASH), self.table(elf::DT_GNU_HASH)) {
            (Some(hash), _) => HashTable::<Header>::parse(LE, hash)?.symbol_table_length(),
            (_, Some(hash)) => {
                GnuHashTable::<Header>::parse(LE, hash)?.symbol_table_length(LE).unwrap_or(0)
            }
            _ => 0,
        };
        Ok(SymbolTable { symbols: array(symbols, count as usize)?, strings })
    }

    pub(super) fn dynamic_relocations(&self) -> Result<&'a [elf::Rela64<LE>]> {
        let count =
            self.dynamic(elf::DT_RELASZ).unwrap_or(0) as usize / size_of::<elf::Rela64<LE>>();
        array(self.table(elf::DT_RELA).unwrap_or_default(), count)
    }

    fn dynamic(&self, tag: elf::DynamicTag) -> Option<u64> {
        let entries = self.segments.iter().find_map(|s| s.dynamic(LE, self.data).ok()?)?;
        entries.iter().find(|entry| entry.d_tag(LE) == tag).map(|entry| entry.d_val(LE))
    }

    /// The loaded bytes from the address that `tag` gives to the end of their region.
    fn table(&self, tag: elf::DynamicTag) -> Option<&'a [u8]> {
        let address = self.dynamic(tag)?;
        let region = self.regions().find(|region| region.contains(address))?;
        Some(&region.bytes[(address - region.address) as usize..])
    }
}

fn array<T: Pod>(bytes: &[u8], count: usize) -> Result<&[T]> {
    let (array, _) =
        pod::slice_from_bytes(bytes, count).map_err(|()| Error::truncated("a dynamic table"))?;
    Ok(array)
}
