//! Where a kernel starts and ends, also where LLVM's tools get it wrong.

use std::path::Path;

use nexus_testkit::{Build, Llvm, run, source, stdout};

use crate::common::{Ask, column, items};
use crate::nexus;
use crate::support::*;

fn assembly() -> Build {
    Build::assembly(Llvm::V22, fixture("assembly.s"))
}

fn texts(object: &Path, kernel: &str) -> Vec<String> {
    let kernels = nexus!["show", object, kernel].kernels();
    column(items(&kernels[0]["instructions"]), "text").into_iter().map(String::from).collect()
}

fn by_objdump(object: &Path, kernel: &str) -> String {
    stdout(
        Llvm::V22.tool("llvm-objdump").arg(format!("--disassemble-symbols={kernel}")).arg(object),
    )
}

#[test]
fn an_empty_kernel_does_not_take_the_next_ones_code() {
    let object = assembly().code_object();
    assert!(by_objdump(&object, "emptied").contains("v_mov_b32"));
    assert!(texts(&object, "emptied").is_empty());
    assert_eq!(texts(&object, "sized"), ["v_mov_b32_e32 v0, 1", "s_endpgm"]);
}

#[test]
fn a_kernel_with_no_size_runs_past_its_labels_and_stops_before_padding() {
    assert!(!by_objdump(&assembly().code_object(), "labelled").contains("s_endpgm"));
    for object in [assembly().code_object(), assembly().object()] {
        let expected =
            ["s_mov_b32 s0, 4", "s_sub_u32 s0, s0, 1", "s_cbranch_scc0 65534", "s_endpgm"];
        assert_eq!(texts(&object, "labelled"), expected);
    }
}

#[test]
fn bytes_that_crash_llvm_cost_only_themselves() {
    let texts = texts(&assembly().code_object(), "untyped");
    assert_eq!(texts[..2], ["v_mov_b32_e32 v1, 2", ".long 0x027b4ef9"]);
    assert_eq!(texts.last().unwrap(), "s_endpgm");
}

#[test]
fn the_functions_that_a_kernel_calls_are_listed_with_it() {
    let path = source(
        "calls.hip",
        r#"__device__ int leaf(int x) { return x * 3; }
           __device__ int recursive(int x) { return x < 2 ? leaf(x) : recursive(x - 1) + recursive(x - 2); }
           __device__ int unrelated(int x) { return x + 1; }
           extern "C" __global__ void caller(int *p) { *p = recursive(*p); }
           extern "C" __global__ void other(int *p) { *p = unrelated(*p); }"#,
    );
    let called = |object: &Path| {
        let kernel = &nexus!["show", object, "caller"].kernels()[0];
        assert!(instructions(kernel).count() > items(&kernel["instructions"]).len());
        column(items(&kernel["functions"]), "name").join(" ")
    };
    let build = Build::device(Llvm::V19, path).flags(["-O0"]);
    // Hidden functions are called directly, and others through the GOT.
    for flags in [&[][..], &["-fvisibility=default"], &["-fhip-emit-relocatable"]] {
        assert_eq!(
            called(&build.clone().flags(flags).code_object()),
            "leaf(int) recursive(int)",
            "{flags:?}"
        );
    }
    let scratch = Scratch::new();
    let stripped = scratch.copy("stripped", build.code_object());
    run(Llvm::V22.tool("llvm-strip").arg(&stripped));
    assert_eq!(called(&stripped).matches("function_at_0x").count(), 2);
}
