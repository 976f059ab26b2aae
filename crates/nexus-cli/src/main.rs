//! The nexus command: trace AMD GPU programs and read their kernels beside the source.

fn main() {}
