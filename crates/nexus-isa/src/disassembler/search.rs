//! Where comgr and libLLVM are installed.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

const COMGR: &str = "libamd_comgr.so";
const LLVM: &str = "libLLVM";

/// The libraries to try, best first, each file once:
///
/// 1. the `preferred` ones;
/// 2. the comgr of a ROCm installation;
/// 3. every libLLVM, the newest first;
/// 4. any other comgr. A distribution's is often years older than its LLVM.
pub(super) fn candidates(preferred: &[PathBuf]) -> Vec<PathBuf> {
    let mut rocm: Vec<_> = env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().collect();
    rocm.push("/opt/rocm".into());
    rocm.extend(newest_first(entries(Path::new("/opt"), &["rocm-"])));

    let mut found = preferred.to_vec();
    found.extend(rocm.iter().flat_map(|root| newest_first(entries(&root.join("lib"), &[COMGR]))));
    let (comgrs, llvms): (Vec<_>, Vec<_>) = library_folders()
        .iter()
        .flat_map(|folder| entries(folder, &[COMGR, "libLLVM.so", "libLLVM-"]))
        .filter(|path| file_name(path).contains(".so"))
        // The version may be only in the name that a link leads to.
        .filter_map(|path| path.canonicalize().ok())
        .partition(|path| !file_name(path).starts_with(LLVM));
    found.extend(newest_first(llvms));
    found.extend(newest_first(comgrs));

    let mut seen = HashSet::new();
    found.retain(|path| path.canonicalize().is_ok_and(|real| seen.insert(real)));
    found
}

fn library_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(path) = env::var_os("LD_LIBRARY_PATH") {
        folders.extend(env::split_paths(&path).filter(|folder| folder.is_absolute()));
    }
    folders.extend(env::var_os("CONDA_PREFIX").map(|prefix| Path::new(&prefix).join("lib")));
    folders.push(format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into());
    folders.extend(["/usr/lib64", "/usr/lib", "/usr/local/lib"].map(PathBuf::from));
    for parent in ["/usr/lib", "/usr/lib64"] {
        for version in entries(Path::new(parent), &["llvm"]) {
            folders.extend([version.join("lib"), version.join("lib64")]);
        }
    }
    folders
}

/// The entries of a folder whose names start with one of `prefixes`.
fn entries(folder: &Path, prefixes: &[&str]) -> Vec<PathBuf> {
    let is_wanted = |name: &[u8]| prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| is_wanted(entry.file_name().as_encoded_bytes()))
        .map(|e| e.path())
        .collect()
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The major version in the name of a libLLVM.
pub(super) fn llvm_major(path: &Path) -> Option<u32> {
    let rest = file_name(path).strip_prefix(LLVM)?;
    rest.split(|character: char| !character.is_ascii_digit()).find_map(|number| number.parse().ok())
}

fn newest_first(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort_by_cached_key(|path| {
        let numbers = file_name(path).split(|character: char| !character.is_ascii_digit());
        let version: Vec<u32> = numbers.filter_map(|number| number.parse().ok()).collect();
        std::cmp::Reverse(version)
    });
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers_in_either_naming_scheme() {
        let sorted = ["libLLVM.so.22.1", "libLLVM-15.so.1", "libLLVM-9.so", "libLLVM.so"];
        let shuffled = [2, 3, 0, 1].map(|index| PathBuf::from(sorted[index]));
        assert_eq!(newest_first(shuffled.to_vec()), sorted.map(PathBuf::from));
    }
}
