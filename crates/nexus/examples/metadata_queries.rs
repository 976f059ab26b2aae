//! Asks many times for the first kernel's VGPRs, and prints their sum and the seconds.
//!
//! The first query parses the metadata. A later one costs a few loads if it goes through the
//! `Kernel`, and one hash more if it goes by name.

use std::hint::black_box;
use std::time::Instant;

use nexus::{Input, Selection};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [way, path, count] = &arguments[..] else {
        return Err("usage: metadata_queries by-kernel|by-name FILE COUNT".into());
    };
    let input = Input::open(path)?;
    let kernels = input.kernels(&Selection::all());
    let kernel = kernels.first().ok_or("the file has no kernel")?;
    let (object, symbol, by_name) = (kernel.object(), kernel.symbol(), way == "by-name");

    let start = Instant::now();
    let mut sum = 0;
    for _ in 0..count.parse::<u64>()? {
        let metadata = if by_name {
            black_box(object).metadata()?.kernel(black_box(symbol)).ok_or("no metadata")?
        } else {
            black_box(kernel).metadata()?
        };
        sum += u64::from(metadata.vgprs);
    }
    println!("{sum} {}", start.elapsed().as_secs_f64());
    Ok(())
}
