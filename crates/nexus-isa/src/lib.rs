//! Disassembly and analysis of AMD GPU machine code.
