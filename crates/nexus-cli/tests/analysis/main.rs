//! `nexus explain` and `nexus diff`, on kernels with known answers and on real libraries.

#[path = "../common/mod.rs"]
mod common;
mod diff;
mod explain;
mod findings;
mod gate;
mod launches;
mod support;
