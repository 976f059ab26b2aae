//! The agent as `libnexus.so`, the library to name in `HSA_TOOLS_LIB`.

pub use nexus_agent::{OnLoad, OnUnload};
