//! What this machine has: GPUs, and an HSA runtime.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

pub(super) const LIBRARY: &str = "libhsa-runtime64.so.1";

/// Why no GPU can be used, and what to do about it.
pub(super) struct Absence {
    pub reason: &'static str,
    pub fix: &'static str,
}

/// The processor of each GPU that the kernel driver offers.
pub(super) fn gpus() -> Result<Vec<String>, Absence> {
    access("/dev/kfd", Access::READ_OK | Access::WRITE_OK).map_err(|error| match io::Error::from(error).kind() {
        io::ErrorKind::NotFound => Absence {
            reason: "there is no /dev/kfd",
            fix: "load the amdgpu driver, or give a container --device /dev/kfd --device /dev/dri",
        },
        _ => Absence {
            reason: "you may not open /dev/kfd",
            fix: "add yourself to its group, usually `render`, and log in again",
        },
    })?;
    let nodes = (0..).map_while(|node| {
        fs::read_to_string(format!("/sys/class/kfd/kfd/topology/nodes/{node}/properties")).ok()
    });
    let found: Vec<_> = nodes.filter_map(|properties| processor(&properties)).collect();
    let none =
        Absence { reason: "the amdgpu driver lists no GPU", fix: "look for its errors in `dmesg`" };
    if found.is_empty() { Err(none) } else { Ok(found) }
}

fn processor(properties: &str) -> Option<String> {
    let version = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let version: u32 = version.parse().ok().filter(|version| *version > 0)?;
    Some(format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100))
}

/// The runtime of a ROCm installation, or else the bare name, for the dynamic loader to find.
pub(super) fn library() -> PathBuf {
    let roots =
        ["ROCM_PATH", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let mut installed =
        roots.chain(["/opt/rocm".into()]).map(|root| root.join("lib").join(LIBRARY));
    installed.find(|library| library.exists()).unwrap_or(LIBRARY.into())
}

/// A fault of the runtime at this real path that tracing can set off. AMD's own builds have the
/// ROCm release in their name: `libhsa-runtime64.so.1.18.70201` is 7.2.1.
pub(crate) fn known_fault(library: &Path) -> Option<&'static str> {
    let release: u32 = library.extension()?.to_str()?.parse().ok()?;
    (release / 100 == 702).then_some(
        "ROCm 7.2 is reported to corrupt memory under any tool that intercepts queues, when over \
         256 waiting packets wrap a queue's ring; if the program crashes only when traced, use \
         another release",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_names_its_processor() {
        assert_eq!(
            processor("simd_count 416\ngfx_target_version 90010\n").as_deref(),
            Some("gfx90a")
        );
        assert_eq!(processor("gfx_target_version 120001\n").as_deref(), Some("gfx1201"));
        assert_eq!(processor("cpu_cores_count 8\ngfx_target_version 0\n"), None);
    }

    #[test]
    fn only_rocm_7_2_has_the_known_fault() {
        let has =
            |version| known_fault(format!("/lib/libhsa-runtime64.so.{version}").as_ref()).is_some();
        assert_eq!(
            ["1.18.70201", "1.18.70101", "1.14.0", "1"].map(has),
            [true, false, false, false]
        );
    }
}
