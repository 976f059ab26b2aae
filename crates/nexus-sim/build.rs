//! Compiles this crate's source a second time, as the preload library that the crate embeds.

fn main() {
    nexus_embed::shared_library("src/lib.rs", "libnexus-sim.so");
}
