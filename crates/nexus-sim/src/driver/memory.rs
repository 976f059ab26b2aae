//! The GPU's view of memory. It reaches only what the runtime has allocated or pinned, so a wild
//! address is a fault that can be reported, not a crash.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::atomic::{Ordering, fence};
use std::{ptr, slice};

/// An access that is not within one allocation.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub address: u64,
    pub size: u64,
}

pub struct Allocation {
    pub size: u64,
    /// Where the CPU sees it. Only for pinned host memory does that differ from the GPU's address.
    pub host_address: u64,
    /// The GPU whose memory it uses up, if any.
    pub owner: Option<u32>,
}

/// Allocations by GPU address.
#[derive(Default)]
pub struct Memory(BTreeMap<u64, Allocation>);

impl Memory {
    /// # Safety
    /// Whenever a packet refers to the allocation, its host range must be readable and writable.
    pub unsafe fn insert(&mut self, address: u64, allocation: Allocation) {
        self.0.insert(address, allocation);
    }

    pub fn remove(&mut self, address: u64) {
        self.0.remove(&address);
    }

    pub fn used_on(&self, gpu: u32) -> u64 {
        self.0.values().filter(|it| it.owner == Some(gpu)).map(|it| it.size).sum()
    }

    /// The whole allocation that holds `address`, and the offset of `address` in it.
    pub fn around(&self, address: u64) -> Result<(&[u8], usize), Fault> {
        let (start, allocation) = self.holder(address, 1)?;
        Ok((self.read(start, allocation.size)?, (address - start) as usize))
    }

    pub fn read(&self, address: u64, size: u64) -> Result<&[u8], Fault> {
        let host = self.translate(address, size)?;
        fence(Ordering::Acquire);
        // SAFETY: The range is within an allocation, which the borrow keeps from being freed.
        Ok(unsafe { slice::from_raw_parts(host, size as usize) })
    }

    pub fn copy(&mut self, from: u64, to: u64, size: u64) -> Result<(), Fault> {
        let (from, to) = (self.translate(from, size)?, self.translate(to, size)?);
        // SAFETY: Each range is within an allocation, and they may overlap.
        unsafe { ptr::copy(from, to, size as usize) };
        Ok(())
    }

    /// Repeats `pattern` over `size` bytes.
    pub fn fill(&mut self, address: u64, size: u64, pattern: &[u8]) -> Result<(), Fault> {
        let host = self.translate(address, size)?;
        // SAFETY: The range is within an allocation, and `&mut self` rules out other borrows.
        let bytes = unsafe { slice::from_raw_parts_mut(host, size as usize) };
        let mut filled = pattern.len().min(bytes.len());
        bytes[..filled].copy_from_slice(&pattern[..filled]);
        while (1..bytes.len()).contains(&filled) {
            let more = filled.min(bytes.len() - filled);
            bytes.copy_within(..more, filled);
            filled += more;
        }
        Ok(())
    }

    fn translate(&self, address: u64, size: u64) -> Result<*mut u8, Fault> {
        if size == 0 {
            return Ok(ptr::dangling_mut());
        }
        let (start, allocation) = self.holder(address, size)?;
        Ok((allocation.host_address + (address - start)) as *mut u8)
    }

    fn holder(&self, address: u64, size: u64) -> Result<(u64, &Allocation), Fault> {
        let nearest = self.0.range(..=address).next_back().map(|(&start, it)| (start, it));
        nearest
            .filter(|(start, it)| (address - start).saturating_add(size) <= it.size)
            .ok_or(Fault { address, size })
    }
}
