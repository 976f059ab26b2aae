#![no_main]

#[path = "../../crates/nexus-object/tests/damage/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|data: &[u8]| exercise::target(data));
