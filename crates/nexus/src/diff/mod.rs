//! What changed between two inputs.
