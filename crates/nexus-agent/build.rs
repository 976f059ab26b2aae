//! Builds the agent as a shared library, for `nexus_agent::library` to return.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    hash_sources("src".as_ref(), &mut hasher)?;
    let stamp = format!("agent {} build {:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("stamp"), stamp)?;
    nexus_embed::shared_library("src/lib.rs", "libnexus.so");
    Ok(())
}

fn hash_sources(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| hasher.write(&bytes));
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| hash_sources(path, hasher))
}
