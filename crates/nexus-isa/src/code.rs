//! Disassembled code.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::disassembler::Window;
use crate::operation::{Flow, Operation, flow};
use crate::syntax;

/// What is known about one distinct encoding. Every instruction with those bytes shares it.
pub(crate) struct Decoded {
    pub text: Box<str>,
    /// The instruction's bytes. For a word that is no instruction, also the bytes after it,
    /// since others there might have made it one.
    pub window: Window,
    pub size: u8,
    /// From the end of a branch or call to its target, in bytes.
    pub displacement: Option<i32>,
    /// Boxed, so that a listing, which needs none, stays compact.
    operation: OnceLock<Box<Operation>>,
}

impl Decoded {
    pub fn instruction(bytes: &[u8], text: Box<str>) -> Self {
        let displacement = displacement(bytes, &text);
        let (window, size) = (Window::new(bytes), bytes.len() as u8);
        Self { text, window, size, displacement, operation: OnceLock::new() }
    }

    /// Stands for the first word of a window that holds no instruction, as llvm-objdump prints it.
    pub fn data(window: Window) -> Self {
        let (text, size) = match window.bytes().first_chunk() {
            Some(&word) => (format!(".long {:#010x}", u32::from_le_bytes(word)), 4),
            None => {
                let bytes: Vec<_> =
                    window.bytes().iter().map(|byte| format!("{byte:#04x}")).collect();
                (format!(".byte {}", bytes.join(", ")), bytes.len() as u8)
            }
        };
        Self { text: text.into(), window, size, displacement: None, operation: OnceLock::new() }
    }

    pub fn is_data(&self) -> bool {
        self.text.starts_with('.')
    }
}

/// These count words in their low 16 bits.
const RELATIVE_BRANCHES: [&str; 4] = ["s_branch", "s_cbranch_", "s_call_", "s_subvector_loop_"];

fn displacement(bytes: &[u8], text: &str) -> Option<i32> {
    if !text.starts_with("s_") {
        return None;
    }
    match syntax::split_mnemonic(text) {
        ("s_add_pc_i64", operand) => syntax::integer(operand).map(|bytes| bytes as i32),
        ("s_cbranch_g_fork" | "s_cbranch_join", _) => None,
        (mnemonic, _) if syntax::starts_with_any(mnemonic, &RELATIVE_BRANCHES) => {
            bytes.first_chunk().map(|&words| i32::from(i16::from_le_bytes(words)) * 4)
        }
        _ => None,
    }
}

/// The encodings that one disassembler has seen. It only grows, so reading takes no lock.
pub(crate) type Table = boxcar::Vec<Decoded>;

/// A place in a [`Table`]. Its top bits mark the few instructions that every listing searches for,
/// so that the search need not fetch the others from memory.
#[derive(Clone, Copy)]
pub(crate) struct Entry(u32);

impl Entry {
    /// Stands for an encoding that has not been decoded yet.
    pub const MISSING: Self = Self(u32::MAX);
    const HAS_DISPLACEMENT: u32 = 1 << 31;
    const READS_PC: u32 = 1 << 30;
    const STEERS: u32 = 1 << 29;

    pub fn add(decoded: Decoded, table: &Table) -> Self {
        let reads_pc = syntax::starts_with_any(&decoded.text, &["s_getpc_b64 ", "s_get_pc_i64 "]);
        let steers = decoded.text.starts_with("s_")
            && flow(syntax::split_mnemonic(&decoded.text).0) != Flow::Next;
        let marks = if decoded.displacement.is_some() { Self::HAS_DISPLACEMENT } else { 0 }
            | if reads_pc { Self::READS_PC } else { 0 }
            | if steers { Self::STEERS } else { 0 };
        // Memory runs out long before the index could reach the marks.
        Self(table.push(decoded) as u32 | marks)
    }

    #[inline]
    pub fn reads_pc(self) -> bool {
        self.0 & Self::READS_PC != 0
    }

    #[inline]
    fn index(self) -> usize {
        (self.0 % Self::STEERS) as usize
    }
}

/// One instruction of a [`Code`]: where it is, and its entry in the [`Table`].
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub offset: u32,
    pub entry: Entry,
}

/// The instructions of one function, in address order. It takes eight bytes for each.
#[derive(Clone)]
pub struct Code {
    pub(crate) table: Arc<Table>,
    pub(crate) slots: Vec<Slot>,
    pub(crate) address: u64,
}

impl Code {
    /// The address of the first instruction.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The number of instructions.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether there are no instructions.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The instruction at an index.
    ///
    /// # Panics
    /// If the index is out of range.
    #[inline]
    pub fn at(&self, index: usize) -> Instruction<'_> {
        self.instruction(self.slots[index])
    }

    /// The instruction at an index, if there is one.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Instruction<'_>> {
        self.slots.get(index).map(|&slot| self.instruction(slot))
    }

    /// Every instruction.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Instruction<'_>> + ExactSizeIterator {
        self.slots.iter().map(|&slot| self.instruction(slot))
    }

    /// The index of the instruction that starts at an address.
    pub fn index_of(&self, address: u64) -> Option<usize> {
        let offset = u32::try_from(address.wrapping_sub(self.address)).ok()?;
        self.slots.binary_search_by_key(&offset, |slot| slot.offset).ok()
    }

    #[inline]
    fn instruction(&self, slot: Slot) -> Instruction<'_> {
        Instruction {
            address: self.address.wrapping_add(slot.offset.into()),
            table: &self.table,
            entry: slot.entry,
        }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}

/// One instruction, or one word that is no instruction.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    address: u64,
    table: &'a Table,
    entry: Entry,
}

impl<'a> Instruction<'a> {
    #[inline]
    fn decoded(self) -> &'a Decoded {
        &self.table[self.entry.index()]
    }

    /// Where it starts.
    #[inline]
    pub fn address(self) -> u64 {
        self.address
    }

    /// Its size in bytes.
    #[inline]
    pub fn size(self) -> usize {
        self.decoded().size.into()
    }

    /// Its encoding.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.decoded().window.bytes()[..self.size()]
    }

    /// The disassembler's text, with numeric branch operands. It is always printable ASCII.
    #[inline]
    pub fn text(self) -> &'a str {
        &self.decoded().text
    }

    /// The first word of the text.
    pub fn mnemonic(self) -> &'a str {
        syntax::split_mnemonic(self.text()).0
    }

    /// What it does.
    #[inline]
    pub fn operation(self) -> &'a Operation {
        self.decoded().operation.get_or_init(|| Box::new(Operation::parse(self.text())))
    }

    /// Where a relative branch or call goes.
    #[inline]
    pub fn branch_target(self) -> Option<u64> {
        if self.entry.0 & Entry::HAS_DISPLACEMENT == 0 {
            return None;
        }
        Some(self.end().wrapping_add_signed(self.decoded().displacement?.into()))
    }

    /// Whether control may go anywhere but to the next instruction.
    #[inline]
    pub(crate) fn steers(self) -> bool {
        self.entry.0 & Entry::STEERS != 0
    }

    /// The address after it.
    #[inline]
    pub fn end(self) -> u64 {
        self.address.wrapping_add(self.decoded().size.into())
    }
}

impl fmt::Debug for Instruction<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:#x}: {}", self.address, self.text())
    }
}

/// An encoding and its text, as a capture stores them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Encoding {
    /// The instruction's bytes; for a `.long`, up to 16 more that follow it.
    pub bytes: Vec<u8>,
    /// The disassembler's text.
    pub text: String,
}

impl Encoding {
    /// The distinct encodings in some code for one processor and wave size, sorted by their bytes.
    /// [`Disassembler::seed`](crate::Disassembler::seed) takes them back.
    pub fn distinct<'a>(codes: impl IntoIterator<Item = &'a Code>) -> Vec<Encoding> {
        let mut texts = foldhash::HashMap::default();
        for decoded in codes.into_iter().flat_map(Code::iter).map(Instruction::decoded) {
            texts.entry(decoded.window).or_insert(&*decoded.text);
        }
        let mut encodings: Vec<_> = texts
            .into_iter()
            .map(|(window, text)| Encoding { bytes: window.bytes().to_vec(), text: text.into() })
            .collect();
        encodings.sort_unstable();
        encodings
    }
}
