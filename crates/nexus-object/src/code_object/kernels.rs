//! Finding the kernels, and where their code is, from the symbol table alone.

use std::borrow::Cow;
use std::cell::LazyCell;

use foldhash::HashMap;
use object::read::elf::Sym;
use object::{LittleEndian as LE, elf};

use super::CodeObject;
use super::functions::Extents;
use super::symbols::STT_AMDGPU_HSA_KERNEL;
use crate::Result;
use crate::read::Fields;

/// The size of the header that stands before a kernel's code in version 2.
pub(super) const VERSION_2_HEADER: u64 = 256;

/// A kernel's place in its code object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSymbol<'a> {
    /// The mangled name, without `.kd`.
    pub name: Cow<'a, str>,
    /// The address of the descriptor, which is what a dispatch packet points to.
    pub descriptor: u64,
    /// The address of the first instruction.
    pub address: u64,
    /// The size of the code. Kernels that were compiled to nothing have 0.
    pub size: u64,
}

impl<'a> CodeObject<'a> {
    /// The kernels, in address order.
    pub fn kernels(&self) -> Result<Vec<KernelSymbol<'a>>> {
        let table = self.symbol_table()?;
        let mut functions = Vec::new();
        let mut descriptors = Vec::new();
        let mut kernels = Vec::new();
        for symbol in table.placed() {
            let (address, size) = (self.address_of(symbol), symbol.st_size(LE));
            match symbol.st_type() {
                elf::STT_FUNC => functions.push((table.name(symbol)?, (address, size))),
                elf::STT_OBJECT => {
                    let name = table.name(symbol)?.strip_suffix(b".kd");
                    descriptors.extend(name.map(|name| (name, address, functions.len())));
                }
                STT_AMDGPU_HSA_KERNEL => kernels.push(KernelSymbol {
                    name: text(table.name(symbol)?),
                    descriptor: address,
                    address: address.wrapping_add(VERSION_2_HEADER),
                    size: size.saturating_sub(VERSION_2_HEADER),
                }),
                _ => {}
            }
        }
        let by_name = LazyCell::new(|| functions.iter().copied().collect::<HashMap<_, _>>());
        for (name, descriptor, functions_before) in descriptors {
            // Compilers put a descriptor just after its function, which saves hashing long names.
            let neighbour = functions[..functions_before].last().filter(|(own, _)| *own == name);
            let place = neighbour.map(|&(_, place)| place).or_else(|| by_name.get(name).copied());
            // An assembly kernel's label may lack the type that would make it a function.
            let place = place.or_else(|| Some((self.entry(name, descriptor)?, 0)));
            if let Some((address, size)) = place {
                kernels.push(KernelSymbol { name: text(name), descriptor, address, size });
            }
        }
        kernels.sort_by_key(|kernel| (kernel.address, kernel.size, kernel.descriptor));
        if kernels.iter().any(|kernel| kernel.size == 0) {
            let others = kernels.iter().map(|kernel| (kernel.address, kernel.size));
            let headers = kernels.iter().filter(|_| self.version() == 2).map(|k| (k.descriptor, 0));
            let extents = Extents::new(
                self,
                functions.iter().map(|&(_, place)| place).chain(others).chain(headers),
            );
            for kernel in kernels.iter_mut().filter(|kernel| kernel.size == 0) {
                kernel.size = extents.unstated_size(kernel.address);
            }
        }
        Ok(kernels)
    }

    /// Where a descriptor says that its code is. Before linking only the label knows.
    fn entry(&self, name: &[u8], descriptor: u64) -> Option<u64> {
        if self.is_relocatable() {
            let table = self.symbol_table().ok()?;
            let label = table.placed().find(|symbol| table.name(symbol) == Ok(name))?;
            return Some(self.address_of(label));
        }
        let fields = Fields::new(self.bytes_at(descriptor, 24).ok()?, "a kernel descriptor");
        Some(descriptor.wrapping_add(fields.u64(16).ok()?))
    }
}

/// Like `from_utf8_lossy`, whose check of valid text is several times slower.
pub(super) fn text(name: &[u8]) -> Cow<'_, str> {
    str::from_utf8(name).map_or_else(|_| String::from_utf8_lossy(name), Cow::Borrowed)
}
