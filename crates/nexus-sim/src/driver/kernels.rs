//! Names a dispatch's kernel from GPU memory alone, with no help from the runtime or a tool.
//!
//! A loaded code object keeps its ELF header and dynamic symbols, on pages before its descriptors.

use std::collections::HashMap;
use std::ffi::CStr;

use super::blit::Blit;
use super::packet::Dispatch;
use super::{Driver, Fields, lock};

const PAGE: usize = 4096;

pub struct Kernel {
    /// Without `.kd`.
    pub symbol: String,
    pub blit: Option<Blit>,
}

/// The kernels seen since code was last loaded, by the address of their descriptor.
#[derive(Default)]
pub struct Kernels(HashMap<u64, Kernel>);

impl Kernels {
    pub fn identify(&mut self, driver: &Driver, dispatch: &Dispatch) -> &Kernel {
        self.0.entry(dispatch.kernel_object).or_insert_with(|| {
            look_up(driver, dispatch).unwrap_or_else(|| Kernel { symbol: "?".into(), blit: None })
        })
    }

    /// New code may have taken the addresses of old.
    pub fn forget(&mut self) {
        self.0.clear();
    }
}

fn look_up(driver: &Driver, dispatch: &Dispatch) -> Option<Kernel> {
    let memory = lock(&driver.memory);
    let (allocation, offset) = memory.around(dispatch.kernel_object).ok()?;
    let mut pages = (0..=offset / PAGE).rev().map(|page| page * PAGE);
    if let Some(name) = pages.find_map(|page| symbol_at(&allocation[page..], offset - page)) {
        let name = name.to_string_lossy().replace('\n', "\\n");
        let symbol = name.strip_suffix(".kd").unwrap_or(&name);
        return Some(Kernel { symbol: symbol.to_owned(), blit: Blit::of_hip(symbol) });
    }
    // ROCr's own kernels are in no ELF: each is a nearly empty header of 256 bytes, then code.
    let header = &allocation[offset..];
    if [0, 8, 16].map(|offset| header.u64_at(offset)) != [0, 0, 256] {
        return None;
    }
    // It fills with one wave for each compute unit, and copies with four.
    let is_fill = dispatch.grid[0] == 64 * driver.config.chip.compute_units;
    let (symbol, blit) =
        if is_fill { ("<fill>", Blit::RocrFill) } else { ("<copy>", Blit::RocrCopy) };
    Some(Kernel { symbol: symbol.into(), blit: Some(blit) })
}

/// The kernel's symbol at `address`, if `image` starts with a loaded ELF that has one.
fn symbol_at(image: &[u8], address: usize) -> Option<&CStr> {
    const STT_OBJECT: u8 = 1;
    /// A kernel of code object version 2.
    const STT_AMDGPU_HSA_KERNEL: u8 = 10;
    let (symbols, strings) = dynamic_tables(image)?;
    let symbol = symbols.chunks_exact(24).find(|symbol| {
        symbol.u64_at(8) == address as u64
            && matches!(symbol[4] & 0xf, STT_OBJECT | STT_AMDGPU_HSA_KERNEL)
    })?;
    CStr::from_bytes_until_nul(strings.get(symbol.u32_at(0) as usize..)?).ok()
}

/// The dynamic symbol table, and the image from its strings on.
fn dynamic_tables(image: &[u8]) -> Option<(&[u8], &[u8])> {
    const PT_DYNAMIC: u32 = 2;
    const DT_HASH: u64 = 4;
    const DT_STRTAB: u64 = 5;
    const DT_SYMTAB: u64 = 6;
    const DT_GNU_HASH: u64 = 0x6fff_fef5;
    if !image.starts_with(b"\x7fELF") {
        return None;
    }
    let segments = image.get(image.u64_at(32) as usize..)?.chunks_exact(56);
    let dynamic = segments.take(image.u16_at(56).into()).find(|it| it.u32_at(0) == PT_DYNAMIC)?;
    let entries = image.get(dynamic.u64_at(16) as usize..)?.get(..dynamic.u64_at(32) as usize)?;
    let table = |tag| {
        entries.chunks_exact(16).find(|it| it.u64_at(0) == tag).map(|it| it.u64_at(8) as usize)
    };
    // No entry gives the symbol table's size, but one of these follows it.
    let start = table(DT_SYMTAB)?;
    let followers = [DT_HASH, DT_GNU_HASH, DT_STRTAB].into_iter().filter_map(table);
    let end = followers.filter(|&address| address > start).min()?;
    Some((image.get(start..end)?, image.get(table(DT_STRTAB)?..)?))
}
