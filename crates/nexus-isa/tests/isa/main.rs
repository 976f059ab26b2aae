//! Tests of nexus-isa against LLVM's tools and the compiler's remarks.

mod common;
mod disassembly;
mod occupancy;
mod workers;
