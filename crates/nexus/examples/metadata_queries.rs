//! Looks the first kernel's VGPRs up by name many times, and prints their sum and the seconds.
//!
//! The first query parses the metadata; the others cost one hash of the name.

use std::hint::black_box;
use std::time::Instant;

use nexus::{Input, Selection};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path, count] = &arguments[..] else {
        return Err("usage: metadata_queries FILE COUNT".into());
    };
    let input = Input::open(path)?;
    let kernels = input.kernels(&Selection::all());
    let kernel = kernels.first().ok_or("the file has no kernel")?;
    let (object, symbol) = (kernel.object(), kernel.symbol());

    let start = Instant::now();
    let mut sum = 0;
    for _ in 0..count.parse::<u64>()? {
        let metadata = black_box(object).metadata()?.kernel(black_box(symbol));
        sum += u64::from(metadata.ok_or("the kernel has no metadata")?.vgprs);
    }
    println!("{sum} {}", start.elapsed().as_secs_f64());
    Ok(())
}
