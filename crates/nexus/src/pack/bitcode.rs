//! Downgrading bitcode with LLVM's own pass, in another process.
//!
//! Only the major version that wrote a module will do: an older one cannot read it, and a newer
//! one writes what the module's own toolchain could no longer read.

use std::collections::HashMap;
use std::env;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use nexus_object::bitcode::{self, Module};

use crate::context::lock;

const PASS: &str = "strip-nonlinetable-debuginfo";

/// The installed releases of LLVM, each looked for once.
pub(super) struct Llvms {
    only: Option<PathBuf>,
    programs: Mutex<HashMap<u32, Option<PathBuf>>>,
}

impl Llvms {
    pub(super) fn new(only: Option<PathBuf>) -> Self {
        Self { only, programs: Mutex::default() }
    }

    /// The smaller module; `None` if there is nothing to drop; or why it must stay as it is.
    pub(super) fn downgrade(&self, bytes: &[u8]) -> Result<Option<Vec<u8>>, String> {
        let modules = bitcode::modules(bytes).map_err(|error| error.to_string())?;
        let module = match &modules[..] {
            _ if !modules.iter().any(|module| module.has_debug_data) => return Ok(None),
            [module] => module,
            _ => {
                return Err(
                    "bitcode of several modules must be linked before it is downgraded".into()
                );
            }
        };
        let major = module.llvm_major.ok_or("the bitcode does not say which LLVM wrote it")?;
        let new = self.run(major, bytes)?;
        let symbols = |module: &Module| {
            module.kernels.iter().map(|kernel| kernel.symbol.clone()).collect::<Vec<_>>()
        };
        match bitcode::modules(&new).as_deref() {
            Ok([after]) if after.llvm_major == Some(major) && symbols(after) == symbols(module) => {
                Ok((new.len() < bytes.len()).then_some(new))
            }
            _ => Err(format!("what LLVM wrote is not the same kernels in bitcode of LLVM {major}")),
        }
    }

    fn run(&self, major: u32, bytes: &[u8]) -> Result<Vec<u8>, String> {
        let program = lock(&self.programs).entry(major).or_insert_with(|| self.find(major)).clone();
        match (program, &self.only) {
            (Some(program), _) => {
                run_opt(&program, bytes).map_err(|cause| format!("{}: {cause}", program.display()))
            }
            (None, Some(only)) => {
                Err(format!("the bitcode needs LLVM {major}, which {} is not", only.display()))
            }
            (None, None) => Err(format!("the bitcode needs LLVM {major}, which is not installed")),
        }
    }

    fn find(&self, major: u32) -> Option<PathBuf> {
        let rocm =
            env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(["/opt/rocm".into()]);
        let usual =
            [format!("opt-{major}"), format!("/usr/lib/llvm-{major}/bin/opt"), "opt".into()];
        let candidates = match &self.only {
            Some(only) => vec![only.clone()],
            // AMD's fork comes first, since it reads debug data that upstream LLVM does not.
            None => {
                rocm.map(|root| root.join("llvm/bin/opt")).chain(usual.map(PathBuf::from)).collect()
            }
        };
        candidates.into_iter().find(|program| {
            let answer = Command::new(program).arg("--version").stdin(Stdio::null()).output();
            answer.is_ok_and(|answer| {
                String::from_utf8_lossy(&answer.stdout).contains(&format!("LLVM version {major}."))
            })
        })
    }
}

fn run_opt(program: &Path, bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut input = tempfile::tempfile()?;
    input.write_all(bytes)?;
    input.rewind()?;
    let output = Command::new(program).arg(format!("-passes={PASS}")).stdin(input).output()?;
    // LLVM warns, and drops all debug data, if it finds any of it invalid.
    let complaint = String::from_utf8_lossy(&output.stderr);
    match complaint.lines().next() {
        None if output.status.success() => Ok(output.stdout),
        Some(line) => Err(io::Error::other(line.to_owned())),
        None => Err(io::Error::other(format!("it ended with {}", output.status))),
    }
}
