//! Addresses that code forms from the program counter.
//!
//! Compilers reach functions, data and far branch targets by `s_getpc_b64` and a 64-bit addition.

use crate::code::Code;
use crate::syntax::{integer, register_range, split_mnemonic};

/// An address formed with `s_getpc_b64`: of a function, a slot of the GOT, data or a far branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct PcRelative {
    /// The index of the instruction that completes the address.
    pub index: usize,
    /// The index of the first addition, which is `index` if one does it all.
    pub(crate) first_addition: usize,
    /// The address.
    pub address: u64,
    /// The first of the two SGPRs that hold it.
    pub register: u16,
}

/// Waits and a sign extension may come between the parts of the sequence.
const REACH: usize = 8;

/// Whether some code may read the program counter, judged without a disassembler. Code that does
/// not calls nothing by name, and has the same bytes wherever it is linked.
pub fn may_form_addresses(bytes: &[u8]) -> bool {
    // The opcode of `s_getpc_b64` before gfx10, on gfx10, and after it.
    let (words, _) = bytes.as_chunks::<4>();
    words.iter().any(|word| matches!(word, [_, 0x1c | 0x1f | 0x47, 0x80..=0xff, 0xbe]))
}

impl Code {
    /// The addresses that this code forms from the program counter, in order.
    pub fn pc_relative_addresses(&self) -> Vec<PcRelative> {
        let starts = self.slots.iter().enumerate().filter(|(_, slot)| slot.entry.reads_pc());
        starts.filter_map(|(index, _)| self.address_formed_from(index)).collect()
    }

    /// Follows the sequence from the instruction that reads the program counter.
    fn address_formed_from(&self, start: usize) -> Option<PcRelative> {
        let (_, pair) = split_mnemonic(self.at(start).text());
        let (register, _) = register_range(pair, 's')?;
        let (mut low, mut first_addition) = (None, None);
        for index in start + 1..self.len().min(start + REACH) {
            let (mnemonic, operands) = split_mnemonic(self.at(index).text());
            let mut operands = operands.split(", ");
            let (Some(target), Some(first), Some(second)) =
                (operands.next(), operands.next(), operands.next())
            else {
                continue;
            };
            let part = register_range(target, 's').and_then(|(n, _)| n.checked_sub(register));
            let Some(part @ (0 | 1)) = part else { continue };
            let constant = integer(if first == target { second } else { first })?;
            let first_addition = *first_addition.get_or_insert(index);
            let whole = |low: u32| constant << 32 | i64::from(low);
            let offset = match (mnemonic, part) {
                ("s_add_u32" | "s_add_co_u32" | "s_sub_u32", 0) => {
                    low = Some(constant as u32);
                    continue;
                }
                ("s_addc_u32" | "s_add_co_ci_u32", 1) => whole(low?),
                ("s_subb_u32", 1) => whole(low?).wrapping_neg(),
                ("s_add_nc_u64", 0) => constant,
                _ => return None,
            };
            let address = self.at(start).end().wrapping_add_signed(offset);
            return Some(PcRelative { index, first_addition, address, register });
        }
        None
    }
}
