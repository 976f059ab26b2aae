//! What an instruction does, read from its text once for each distinct encoding.
//!
//! The text is the one source that every library, processor and stored capture has in common.

mod class;
mod effects;
mod operands;

pub use class::{Access, AccessKind, Class};
pub(crate) use effects::{Effects, MaskEffect, Unnamed};
pub(crate) use operands::{EXEC, File, Registers};

use crate::syntax::split_mnemonic;

/// Where control goes after an instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    Jump,
    /// To the target or to the next instruction.
    Branch,
    /// To a function, by a displacement or through registers, and then back.
    Call,
    /// To an address in registers: a return, a far jump or a tail call.
    Indirect,
    End,
}

/// What an instruction does.
#[derive(Debug)]
pub struct Operation {
    class: Class,
    access: Option<Access>,
    is_f64: bool,
    pub(crate) flow: Flow,
    pub(crate) effects: Effects,
}

impl Operation {
    pub(crate) fn parse(text: &str) -> Self {
        let (mnemonic, operands) = split_mnemonic(text);
        let flow = flow(mnemonic);
        let class = if flow == Flow::Next { Class::of(mnemonic) } else { Class::Branch };
        let access = Access::of(class, mnemonic, operands);
        let is_f64 = matches!(class, Class::Vector | Class::Matrix) && mnemonic.contains("_f64");
        Self { class, access, is_f64, flow, effects: Effects::of(text, class, access, flow) }
    }

    /// Its class, judged alone. A buffer access is [`Class::Global`] here, and
    /// [`Code::classes`](crate::Code::classes) tells which of them go to scratch memory.
    #[inline]
    pub fn class(&self) -> Class {
        self.class
    }

    /// The memory that it reads or writes.
    #[inline]
    pub fn access(&self) -> Option<Access> {
        self.access
    }

    /// Whether it computes with 64-bit floats.
    #[inline]
    pub fn is_f64(&self) -> bool {
        self.is_f64
    }

    /// Whether it calls a function.
    #[inline]
    pub fn is_call(&self) -> bool {
        self.flow == Flow::Call
    }
}

pub(crate) fn flow(mnemonic: &str) -> Flow {
    match mnemonic {
        "s_branch" | "s_add_pc_i64" => Flow::Jump,
        "s_call_b64" | "s_call_i64" | "s_swappc_b64" | "s_swap_pc_i64" => Flow::Call,
        "s_setpc_b64" | "s_set_pc_i64" | "s_rfe_b64" | "s_rfe_i64" => Flow::Indirect,
        "s_subvector_loop_begin" | "s_subvector_loop_end" => Flow::Branch,
        _ if mnemonic.starts_with("s_cbranch_") => Flow::Branch,
        _ if mnemonic.starts_with("s_endpgm") => Flow::End,
        _ => Flow::Next,
    }
}
