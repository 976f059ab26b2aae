//! Reads AMD GPU code objects and their containers from bytes.
