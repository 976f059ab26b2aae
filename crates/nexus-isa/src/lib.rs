//! Disassembly and analysis of AMD GPU machine code.
//!
//! Processors are named by strings, such as `gfx90a` or `gfx9-4-generic`.
//!
//! ```no_run
//! use nexus_isa::{DisassemblerOptions, Disassemblers};
//!
//! let disassemblers = Disassemblers::new(DisassemblerOptions::from_env());
//! let code = disassemblers.get("gfx90a", 64)?.disassemble(&[0, 0, 0x81, 0xbf], 0x1000)?;
//! assert_eq!(code.at(0).text(), "s_endpgm");
//! # Ok::<(), nexus_isa::Error>(())
//! ```

mod code;
mod comparable;
mod disassembler;
mod error;
mod flow;
mod liveness;
mod mix;
mod occupancy;
mod operation;
mod pc_relative;
mod processor;
mod spills;
mod syntax;

pub use code::{Code, Encoding, Instruction};
pub use comparable::{Comparable, without_register_numbers};
pub use disassembler::{
    Disassembler, DisassemblerOptions, Disassemblers, Library, Work, find_llvm, run_pass,
};
pub use error::{Error, Result};
pub use flow::{Block, ControlFlow, Edge, EdgeKind, Loop};
pub use liveness::{Approximation, Inputs, Live, Liveness};
pub use mix::{AccessCount, Mix};
pub use occupancy::{Gain, Limit, Occupancy, Usage, WorkgroupSize};
pub use operation::{Access, AccessKind, Class, Operation};
pub use pc_relative::{PcRelative, may_form_addresses};
pub use processor::{AgprFile, Processor};
