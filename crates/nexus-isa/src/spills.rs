//! Finds the instructions that reach private memory, and those that spill SGPRs.
//!
//! Processors before gfx940 and gfx11 reach private memory with ordinary buffer instructions. Only
//! the resource descriptor that they name marks them out.

use crate::code::{Code, Instruction};
use crate::operation::{Class, File, Flow};
use crate::syntax::{integer, split_mnemonic};

impl Code {
    /// The class of each instruction.
    ///
    /// `has_scratch_buffer` says that the code starts with the descriptor of its private memory in
    /// `s[0:3]`: a kernel that enables the private segment buffer and uses scratch, or a function
    /// that such a kernel calls.
    pub fn classes(&self, has_scratch_buffer: bool) -> Vec<Class> {
        let descriptor = has_scratch_buffer.then(|| self.scratch_descriptor());
        let class = |instruction: Instruction| match instruction.operation().class() {
            Class::Global if descriptor.is_some_and(|at| uses_buffer(instruction, at)) => {
                Class::Scratch
            }
            class => class,
        };
        self.iter().map(class).collect()
    }

    /// The indices of the instructions that move SGPRs to and from fixed lanes of a VGPR, as the
    /// compiler does to spill them.
    pub fn lane_moves(&self) -> Vec<usize> {
        let mut holders = Vec::new();
        let mut moves = Vec::new();
        for (index, instruction) in self.iter().enumerate() {
            let (mnemonic, operands) = split_mnemonic(instruction.text());
            let is_write = mnemonic == "v_writelane_b32";
            if (is_write || mnemonic == "v_readlane_b32")
                && let [target, source, lane] = operands.split(", ").collect::<Vec<_>>()[..]
                && integer(lane).is_some()
            {
                let holder = if is_write { target } else { source };
                if is_write && !holders.contains(&holder) {
                    holders.push(holder);
                }
                moves.push((index, holder));
            }
        }
        // A read of any other VGPR is the program's own, such as the end of a reduction.
        moves.into_iter().filter(|(_, holder)| holders.contains(holder)).map(|(at, _)| at).collect()
    }

    /// The first SGPR of the descriptor. A prologue may move it, in two halves, and it then stays.
    fn scratch_descriptor(&self) -> u8 {
        for instruction in self.iter() {
            let operation = instruction.operation();
            let (reads, writes) = (&operation.effects.reads[..], &operation.effects.writes[..]);
            if let ([from], [to]) = (reads, writes)
                && from.has_sgpr(0)
                && instruction.mnemonic() == "s_mov_b64"
            {
                return to.first;
            }
            // The wave's offset is added in place only if the descriptor stays.
            if operation.flow != Flow::Next || writes.iter().any(|written| written.has_sgpr(0)) {
                break;
            }
        }
        0
    }
}

fn uses_buffer(instruction: Instruction, descriptor: u8) -> bool {
    let mut reads = instruction.operation().effects.reads.iter();
    instruction.text().starts_with("buffer_")
        && reads.any(|read| (read.file, read.first, read.count) == (File::Sgpr, descriptor, 4))
}

impl Instruction<'_> {
    /// For a scratch access: whether each lane computes its own address, as for an array with a
    /// variable index. A spill's address is fixed.
    pub fn has_lane_address(self) -> bool {
        let mut operands = self.text().split([' ', ',']);
        if self.text().starts_with("buffer_") {
            return operands.any(|word| word == "offen");
        }
        // The address follows the result of a load, and leads a store.
        let position = if self.text().starts_with("scratch_load") { 2 } else { 1 };
        operands.filter(|word| !word.is_empty()).nth(position) != Some("off")
    }

    /// For a scratch access: its offset in private memory, unless a register adds to it.
    pub fn fixed_offset(self) -> Option<i64> {
        let mut words = self.text().rsplit_once(", ")?.1.split(' ');
        words.next().filter(|&base| matches!(base, "0" | "off") && !self.has_lane_address())?;
        words.find_map(|word| word.strip_prefix("offset:")).map_or(Some(0), integer)
    }
}
