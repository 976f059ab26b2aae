//! Inline chains, in every flavour of debug data, against llvm-symbolizer.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use nexus_testkit::{Build, Llvm, Runtime, rocsparse, run, source, triton_python};
use serde_json::Value;

use crate::common::{Ask, column, items};
use crate::nexus;
use crate::support::*;

/// Compares the chain at every instruction, and returns the depth of the longest.
#[track_caller]
fn assert_chains_equal(kernels: &[Value], object: &Path) -> usize {
    let ours: Vec<_> = kernels.iter().flat_map(instructions).collect();
    let theirs =
        Llvm::V22.symbolize(object, ours.iter().map(|instruction| number(&instruction["address"])));
    assert!(!ours.is_empty() && ours.len() == theirs.len());
    let mut real_paths = HashMap::new();
    // The two demanglers space templates differently, and spell some literals differently.
    let stem =
        |name: &str| name.chars().filter(char::is_ascii_alphabetic).take(24).collect::<String>();
    for (instruction, expected) in ours.iter().zip(&theirs) {
        let frames = items(&instruction["frames"]);
        assert_eq!(frames.len(), expected.len(), "{instruction} {expected:?}");
        for (frame, expected) in frames.iter().zip(expected) {
            let real = real_paths.entry(&expected.file).or_insert_with(|| {
                fs::canonicalize(&expected.file).unwrap_or_else(|_| expected.file.clone().into())
            });
            assert_eq!(Path::new(frame["file"].as_str().unwrap()), real, "{instruction}");
            assert_eq!(
                (number(&frame["line"]), number(&frame["column"])),
                (expected.line.into(), expected.column.into())
            );
        }
        // LLVM names the outermost frame from the symbol table.
        for (frame, expected) in frames.iter().zip(expected).rev().skip(1) {
            assert_eq!(
                stem(frame["function"].as_str().unwrap()),
                stem(&expected.function),
                "{instruction}"
            );
        }
    }
    theirs.iter().map(Vec::len).max().unwrap()
}

#[track_caller]
fn assert_equals_symbolizer(object: &Path) -> usize {
    assert_chains_equal(&nexus!["show", object, "--all"].kernels(), object)
}

#[test]
fn every_flavour_gives_the_symbolizers_chains() {
    let flavours: [&[&str]; 8] = [
        &["-g"],
        &["-gline-tables-only"],
        &["-gdwarf-4"],
        &["-gdwarf-4", "-gline-tables-only"],
        &["-gz=zlib"],
        &["-gz=zstd"],
        &["-gembed-source"],
        &["-O0"],
    ];
    for (llvm, flags) in flavours
        .map(|flags| (Llvm::V22, flags))
        .into_iter()
        .chain([(Llvm::V15, &["-g"][..]), (Llvm::V19, &["-g"])])
    {
        let object = pair(llvm).flags(flags).code_object();
        assert_eq!(assert_equals_symbolizer(&object), 3, "{llvm:?} {flags:?}");
    }
}

#[test]
fn the_outermost_frame_is_named_after_the_kernel() {
    let kernel = &nexus!["show", pair(Llvm::V22).code_object(), "fill"].kernels()[0];
    assert_eq!(kernel["instructions"][0]["frames"][0]["function"], "void fill<7>(int*)");
}

#[test]
fn a_relocatable_object_gives_the_chains_of_its_linked_form() {
    let scratch = Scratch::new();
    let relocatable = pair(Llvm::V22).flags(["-fhip-emit-relocatable"]).code_object();
    let linked = scratch.path("linked.co");
    run(Llvm::V22.tool("ld.lld").arg("-shared").arg(&relocatable).arg("-o").arg(&linked));
    assert_eq!(assert_equals_symbolizer(&linked), 3);
    let chains = |object: &Path| {
        let kernels = nexus!["show", object, "--all"].kernels();
        kernels
            .iter()
            .flat_map(instructions)
            .map(|instruction| instruction["frames"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(chains(&relocatable), chains(&linked));
}

#[test]
fn several_units_linked_together_keep_their_own_lines_and_metadata() {
    let scratch = Scratch::new();
    let other = source("other.hip", "extern \"C\" __global__ void other(int *p) {\n  *p = 1;\n}\n");
    let parts = [pair(Llvm::V22), Build::device(Llvm::V22, other).flags(["-gdwarf-4"])];
    let parts = parts.map(|part| part.flags(["-fhip-emit-relocatable"]).code_object());
    let linked = scratch.path("linked.co");
    run(Llvm::V22
        .tool("ld.lld")
        .args(["-shared", "-z", "muldefs"])
        .args(parts)
        .arg("-o")
        .arg(&linked));
    assert_equals_symbolizer(&linked);
    let (ours, theirs) = (nexus!["ls", linked, "--long"].kernels(), Llvm::V22.kernels(&linked));
    assert_eq!(ours.len(), 3);
    for (ours, theirs) in ours.iter().zip(theirs) {
        assert_eq!(ours["vgprs"].to_string(), theirs.metadata[".vgpr_count"]);
    }
}

#[test]
fn split_dwarf_is_followed_and_its_absence_is_told() {
    for version in ["-gdwarf-5", "-gdwarf-4"] {
        let scratch = Scratch::new();
        let text = format!(
            "#define __global__ __attribute__((global))\n#define __device__ __attribute__((device))\n\
                            #define __forceinline__ inline\n#include {:?}\n",
            fixture("pair.hip")
        );
        scratch.write("split.hip", text);
        let mut clang = Llvm::V22.tool("clang++");
        clang.args([
            "-nogpuinc",
            "-nogpulib",
            "--offload-arch=gfx90a",
            "--cuda-device-only",
            "--no-gpu-bundle-output",
        ]);
        run(clang
            .args(["-O2", version, "-gsplit-dwarf", "-c", "split.hip", "-o", "split.co"])
            .current_dir(scratch.path("")));
        let object = scratch.path("split.co");
        assert_eq!(assert_equals_symbolizer(&object), 3, "{version}");
        assert_eq!(nexus!["meta", object, "plain"].kernels()[0]["arguments"][0]["name"], "out");

        let files = fs::read_dir(scratch.path("")).unwrap().map(|entry| entry.unwrap().path());
        let split: Vec<_> =
            files.filter(|path| path.extension().is_some_and(|suffix| suffix == "dwo")).collect();
        fs::remove_file(&split[0]).unwrap();
        let text = nexus!["show", object, "plain"].text();
        assert!(text.contains(".dwo is missing") && text.contains("return x * x;"), "{text}");
    }
}

#[test]
fn hips_headers_give_way_to_the_users_own_line() {
    let text = "#include <hip/hip_runtime.h>\n#include <algorithm>\n__global__ void k(float *p) {\n  \
                int i = blockIdx.x * blockDim.x + threadIdx.x;\n  p[i] = std::max(expf(p[i]), 2.f);\n}\n";
    let path = source("own.hip", text);
    let object = Build::hip(Runtime::Rocm52, &path).code_object();
    assert!(assert_equals_symbolizer(&object) > 2);
    let places = |flags: &[&str]| {
        let text = nexus!["show", object].args(flags).text();
        let body = text.split_once("\n\n").unwrap().1;
        body.lines()
            .filter_map(|line| Some(line.strip_prefix("; ")?.split_once(':')?.0.to_owned()))
            .collect::<Vec<_>>()
    };
    assert!(places(&[]).iter().all(|file| file == "own.hip"), "{:?}", places(&[]));
    assert!(places(&["--user-code", "amd_detail"]).contains(&"amd_hip_runtime.h".into()));
}

#[test]
fn tritons_lines_are_in_its_python() {
    let scratch = Scratch::new();
    let script = scratch.write(
        "kernel.py",
        r#"import sys, triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def total(x, out, N: tl.constexpr):
    values = tl.load(x + tl.arange(0, N))
    tl.store(out, tl.sum(values))

kernel = triton.compiler.ASTSource(total, {"x": "*fp32", "out": "*fp32", "N": "constexpr"}, {"N": 256})
open(sys.argv[1], "wb").write(triton.compile(kernel, GPUTarget("hip", "gfx942", 64)).asm["hsaco"])
"#,
    );
    let object = scratch.path("total.hsaco");
    run(triton_python().env("TRITON_CACHE_DIR", scratch.path("cache")).arg(script).arg(&object));
    assert!(assert_equals_symbolizer(&object) > 1);
    let text = nexus!["show", scratch.path("cache"), "total"].text();
    assert!(
        text.contains("; kernel.py:7  tl.store(out, tl.sum(values))")
            && !text.contains("; standard.py:"),
        "{text}"
    );
}

#[test]
fn a_rocsparse_code_object_gives_the_symbolizers_chains() {
    let scratch = Scratch::new();
    let selection = ["--target", "gfx90a:xnack-", "--filter", "csrsv_kernel"];
    let paths = nexus!["extract", rocsparse(), "-o", scratch.path("out")].args(selection).text();
    let object: PathBuf = paths.lines().next().unwrap().into();
    let kernels = nexus!["show", object, "--all"].kernels();
    assert!(kernels.iter().flat_map(instructions).count() > 20_000);
    assert!(assert_chains_equal(&kernels, &object) > 3);
    assert!(column(items(&kernels[0]["sources"]), "status").contains(&"missing"));
}

#[test]
fn without_line_data_the_flag_to_add_is_named() {
    let object = pair(Llvm::V22).flags(["-g0"]).code_object();
    let text = nexus!["show", object, "plain"].text();
    assert!(text.contains("-gline-tables-only") && text.contains("s_endpgm"));
    let kernel = &nexus!["show", object, "plain"].kernels()[0];
    assert!(instructions(kernel).all(|instruction| items(&instruction["frames"]).is_empty()));
    assert!(items(&kernel["sources"]).is_empty());
}
