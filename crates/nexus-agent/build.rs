//! Builds the agent as a shared library, for `nexus_agent::library` to return.

fn main() {
    nexus_embed::shared_library("src/lib.rs", "libnexus.so");
}
