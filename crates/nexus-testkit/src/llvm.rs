//! LLVM's tools, and what they say about a file.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::installed::{SYSTEM_LIBRARIES, required};
use crate::{run, stdout};

/// An LLVM release from Debian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Llvm {
    /// The one behind ROCm 5.2's hipcc. It writes code object versions 2 to 5.
    V15 = 15,
    /// It writes code object versions 4 to 6, and compressed bundles of version 2.
    V19 = 19,
    /// It knows gfx950 and gfx1250, and writes compressed bundles of version 3.
    V22 = 22,
}

/// One line of `llvm-objdump -d`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// In the ELF's address space.
    pub address: u64,
    /// The encoding, in memory order.
    pub bytes: Vec<u8>,
    /// The mnemonic and operands.
    pub text: String,
    /// The whole line, less its leading tab.
    pub line: String,
}

/// One frame of `llvm-symbolizer`'s inline chain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// As the debug data has it, joined to the compilation folder.
    pub file: String,
    /// 0 if the compiler gave none.
    pub line: u32,
    /// 0 if the compiler gave none.
    pub column: u32,
    /// Demangled by LLVM.
    pub function: String,
}

/// A kernel, from `llvm-readelf`'s symbols and notes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// Mangled, without `.kd`.
    pub symbol: String,
    /// The function symbol's value.
    pub address: u64,
    /// The function symbol's size.
    pub size: u64,
    /// The kernel's scalar metadata, by keys such as `.vgpr_count`.
    pub metadata: BTreeMap<String, String>,
}

impl Llvm {
    /// One of this release's programs, such as `clang`, `ld.lld` or `llvm-mc`.
    pub fn tool(self, name: &str) -> Command {
        Command::new(required(format!("/usr/lib/llvm-{}/bin/{name}", self as u32).into(), "test"))
    }

    /// This release's `libLLVM`.
    pub fn library(self) -> PathBuf {
        required(format!("{SYSTEM_LIBRARIES}/libLLVM-{}.so", self as u32).into(), "test")
    }

    /// Every instruction of a bare code object, the padding between functions included.
    pub fn disassemble(self, object: &Path) -> Vec<Instruction> {
        self.objdump(object, &[])
    }

    /// The instructions within the function symbol of the kernel `symbol`.
    pub fn disassemble_kernel(self, object: &Path, symbol: &str) -> Vec<Instruction> {
        let kernel = self.kernels(object).into_iter().find(|kernel| kernel.symbol == symbol);
        let Kernel { address, size, .. } =
            kernel.unwrap_or_else(|| panic!("{} has no kernel {symbol}", object.display()));
        let end = address + size;
        self.objdump(
            object,
            &[format!("--start-address={address}"), format!("--stop-address={end}")],
        )
    }

    fn objdump(self, object: &Path, range: &[String]) -> Vec<Instruction> {
        let listing = stdout(self.tool("llvm-objdump").args(["-d", "-z"]).args(range).arg(object));
        listing.lines().filter_map(parse_instruction).collect()
    }

    /// The inline chain at each address, innermost frame first; empty where there is no line data.
    pub fn symbolize(
        self,
        object: &Path,
        addresses: impl IntoIterator<Item = u64>,
    ) -> Vec<Vec<Frame>> {
        let requests: String = addresses.into_iter().map(|at| format!("{at:#x}\n")).collect();
        let mut input = tempfile::tempfile().expect("cannot create a temporary file");
        input.write_all(requests.as_bytes()).and_then(|()| input.rewind()).expect("cannot write");
        let mut symbolizer = self.tool("llvm-symbolizer");
        symbolizer.args(["--output-style=JSON", "--no-debuginfod", "--obj"]).arg(object);
        stdout(symbolizer.stdin(input)).lines().map(parse_chain).collect()
    }

    /// The kernels of a bare code object of version 3 or later, in address order.
    pub fn kernels(self, object: &Path) -> Vec<Kernel> {
        let readelf = |flags: &[&str]| stdout(self.tool("llvm-readelf").args(flags).arg(object));
        let table = readelf(&["--wide", "--dyn-syms", "--syms"]);
        let symbols: BTreeMap<_, _> = table.lines().filter_map(parse_symbol).collect();
        let mut metadata = parse_metadata(&readelf(&["--notes"]));
        let mut kernels: Vec<_> = symbols
            .keys()
            .filter_map(|descriptor| {
                let symbol = descriptor.strip_suffix(".kd")?;
                let &(address, size) = symbols.get(symbol)?;
                let metadata = metadata.remove(*descriptor).unwrap_or_default();
                Some(Kernel { symbol: symbol.to_owned(), address, size, metadata })
            })
            .collect();
        kernels.sort_by_key(|kernel| kernel.address);
        kernels
    }

    /// The ids of the entries of one offload bundle, compressed or not, sorted.
    pub fn bundle_ids(self, bundle: &Path) -> Vec<String> {
        let listed = stdout(self.bundler(bundle).arg("--list"));
        let mut ids: Vec<_> = listed.lines().map(str::to_owned).collect();
        ids.sort();
        ids
    }

    /// Extracts the entry whose id is or ends with `target`, and returns the path of its bytes.
    pub fn unbundle(self, bundle: &Path, target: &str) -> PathBuf {
        let ids = self.bundle_ids(bundle);
        let id = ids.iter().find(|id| id.ends_with(target));
        let id = id.unwrap_or_else(|| panic!("{} has no {target}: {ids:?}", bundle.display()));
        keep_output("entry.co", |output| {
            let mut bundler = self.bundler(bundle);
            bundler.arg("--unbundle").arg(format!("--targets={id}"));
            run(bundler.arg(format!("--output={}", output.display())));
        })
    }

    /// Extracts a host file's `.hip_fatbin` section: one bundle per translation unit.
    pub fn fat_binary(self, host_file: &Path) -> PathBuf {
        keep_output("fatbin.hipfb", |output| {
            let section = format!("--dump-section=.hip_fatbin={}", output.display());
            let copy = output.with_extension("copy");
            run(self.tool("llvm-objcopy").arg(section).arg(host_file).arg(copy));
        })
    }

    fn bundler(self, bundle: &Path) -> Command {
        let mut bundler = self.tool("clang-offload-bundler");
        bundler.arg("--type=o").arg(format!("--input={}", bundle.display()));
        bundler
    }
}

/// Moves what `write` makes into the cache, where it needs no owner.
fn keep_output(name: &str, write: impl FnOnce(&Path)) -> PathBuf {
    let folder = tempfile::tempdir().expect("cannot create a temporary folder");
    let output = folder.path().join(name);
    write(&output);
    crate::source(name, fs::read(output).expect("the tool wrote nothing"))
}

/// Reads `\tTEXT // ADDRESS: DWORD...`, which may end with a branch target or a warning.
fn parse_instruction(line: &str) -> Option<Instruction> {
    let line = line.strip_prefix('\t')?;
    let (text, comment) = line.split_once("// ")?;
    let (address, encoding) = comment.split_once(':')?;
    let words = encoding.split_whitespace().map_while(|word| {
        Some(u32::from_str_radix(word, 16).ok()?.to_le_bytes().into_iter().take(word.len() / 2))
    });
    Some(Instruction {
        address: u64::from_str_radix(address, 16).ok()?,
        bytes: words.flatten().collect(),
        text: text.trim().to_owned(),
        line: line.to_owned(),
    })
}

fn parse_chain(line: &str) -> Vec<Frame> {
    let answer: Value = serde_json::from_str(line).expect("llvm-symbolizer wrote bad JSON");
    let frames = answer["Symbol"].as_array().unwrap_or_else(|| panic!("llvm-symbolizer: {line}"));
    let text = |value: &Value| value.as_str().expect("a string").to_owned();
    let number = |value: &Value| value.as_u64().expect("a number") as u32;
    let mut chain: Vec<_> = frames
        .iter()
        .map(|frame| Frame {
            file: text(&frame["FileName"]),
            line: number(&frame["Line"]),
            column: number(&frame["Column"]),
            function: text(&frame["FunctionName"]),
        })
        .collect();
    // With no line data, LLVM still makes one frame out of the symbol table.
    if chain.iter().all(|frame| frame.file.is_empty()) {
        chain.clear();
    }
    chain
}

/// Reads `NUM: VALUE SIZE TYPE BIND VISIBILITY SECTION NAME`.
fn parse_symbol(line: &str) -> Option<(&str, (u64, u64))> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let [_, value, size, _, _, _, _, name] = fields[..] else { return None };
    Some((name, (u64::from_str_radix(value, 16).ok()?, size.parse().ok()?)))
}

/// Reads the scalar fields of each kernel in the notes' YAML, by descriptor symbol.
fn parse_metadata(notes: &str) -> BTreeMap<String, BTreeMap<String, String>> {
    let mut kernels: Vec<BTreeMap<String, String>> = Vec::new();
    for line in notes.lines() {
        if line.starts_with("  - .") {
            kernels.push(BTreeMap::new());
        } else if !line.starts_with("    .") {
            continue;
        }
        if let (Some(kernel), Some((key, value))) = (kernels.last_mut(), line[4..].split_once(": "))
        {
            kernel.insert(key.to_owned(), value.trim().trim_matches('\'').to_owned());
        }
    }
    kernels
        .into_iter()
        .filter_map(|kernel| Some((kernel.get(".symbol")?.clone(), kernel)))
        .collect()
}
