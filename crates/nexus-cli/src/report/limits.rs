//! How much one page may hold and still open at once.

use nexus::Kernel;

use crate::terminal::{bytes, count, grouped};

const MOST_KERNELS: usize = 20_000;
const MOST_CODE_BYTES: u64 = 48 << 20;
/// Called functions and source files are not known beforehand, so the page has a bound of its own.
const MOST_PAGE_BYTES: usize = 160 << 20;

/// Refuses a selection by its symbol tables alone, before anything is disassembled.
pub fn check<'a>(rows: usize, kernels: impl IntoIterator<Item = &'a Kernel>) -> anyhow::Result<()> {
    let (mut code, mut targets) = (0u64, Vec::new());
    for kernel in kernels {
        code = code.saturating_add(kernel.size());
        if !targets.contains(&kernel.target()) {
            targets.push(kernel.target());
        }
    }
    anyhow::ensure!(
        rows <= MOST_KERNELS && code <= MOST_CODE_BYTES,
        "too much for one page: {} with {} of code, where the limits are {} and {}\n\
         select fewer with {}--filter REGEX",
        count(rows as u64, "kernel"),
        bytes(code),
        grouped(MOST_KERNELS as u64),
        bytes(MOST_CODE_BYTES),
        if targets.len() > 1 { "--target T or " } else { "" },
    );
    Ok(())
}

pub fn check_page(size: usize) -> anyhow::Result<()> {
    anyhow::ensure!(
        size <= MOST_PAGE_BYTES,
        "too much for one page: with called functions and sources it would pass the limit of {}\n\
         select fewer kernels with --filter REGEX",
        bytes(MOST_PAGE_BYTES as u64),
    );
    Ok(())
}
