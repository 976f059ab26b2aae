//! Builds the disassembler's worker, which the crate embeds.

fn main() {
    nexus_embed::executable("worker/main.rs", "nexus-disassembler");
}
