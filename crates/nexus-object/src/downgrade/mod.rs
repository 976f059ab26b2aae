//! Reducing debug data to line tables.
