//! Metadata, descriptors, arguments and definitions.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use md5::{Digest, Md5};
use nexus_testkit::{Build, Llvm, run, source, stdout};
use serde_json::{Value, json};

use crate::common::{Ask, column, items};
use crate::nexus;
use crate::support::*;

fn meta(object: &Path, kernel: &str) -> Value {
    nexus!["meta", object, kernel].kernels().remove(0)
}

#[test]
fn the_note_is_shown_whole() {
    let object = pair(Llvm::V22).code_object();
    let (kernels, text) = (nexus!["meta", object].kernels(), nexus!["meta", object].text());
    for (kernel, expected) in kernels.iter().zip(Llvm::V22.kernels(&object)) {
        assert!(expected.metadata.len() > 12);
        for (key, value) in expected.metadata {
            assert_eq!(kernel["metadata"][&key].to_string().trim_matches('"'), value, "{key}");
            assert!(text.lines().any(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")
                == format!("{key} {value}")));
        }
        assert_eq!(kernel["object_metadata"]["amdhsa.target"], "amdgcn-amd-amdhsa--gfx90a");
    }
}

#[test]
fn descriptors_decode_as_objdump_decodes_them() {
    let text = "extern \"C\" __global__ void k(float *p, int n) {
                  __shared__ float tile[96]; volatile float stack[40];
                  stack[n] = p[__builtin_amdgcn_workitem_id_y()]; tile[n] = stack[__builtin_amdgcn_workgroup_id_z()];
                  asm volatile(\"\" ::: \"v40\", \"s50\"); __builtin_amdgcn_s_barrier(); *p = tile[n + 1]; }";
    let modes: [(&str, &[&str]); 6] = [
        ("gfx906", &[]),
        ("gfx90a", &["-fgpu-flush-denormals-to-zero"]),
        ("gfx942", &["-mllvm", "-amdgpu-kernarg-preload-count=2"]),
        ("gfx1030", &["-mwavefrontsize64", "-mcumode"]),
        ("gfx1201", &[]),
        ("gfx1250", &[]),
    ];
    for (target, flags) in modes {
        let object = Build::device(Llvm::V22, source("descriptor.hip", text))
            .targets([target])
            .flags(flags)
            .code_object();
        let listing = stdout(
            Llvm::V22.tool("llvm-objdump").args(["-D", "--disassemble-symbols=k.kd"]).arg(&object),
        );
        let directives = listing
            .lines()
            .filter_map(|line| line.trim().strip_prefix(".amdhsa_")?.split_once(' '));
        let theirs: HashMap<_, _> = directives.collect();
        let kernel = meta(&object, "k");
        let mut compared = 0;
        for (field, value) in
            kernel["descriptor"].as_object().unwrap().iter().filter(|(_, value)| !value.is_null())
        {
            let name = if field == "kernarg_preload_length" {
                "user_sgpr_kernarg_preload_length"
            } else {
                field
            };
            if let Some(expected) = theirs.get(name) {
                assert_eq!(
                    value.as_bool().map_or_else(|| number(value), u64::from).to_string(),
                    *expected,
                    "{target} {field}"
                );
                compared += 1;
            }
        }
        assert!(compared >= 10, "{listing}");
        assert_eq!(kernel["descriptor"]["wavefront_size"], kernel["metadata"][".wavefront_size"]);
        for (list, prefix) in [("user_sgprs", "user_sgpr_"), ("system_sgprs", "system_sgpr_")] {
            let enabled = theirs
                .iter()
                .filter(|(_, value)| **value == "1")
                .filter_map(|(name, _)| name.strip_prefix(prefix));
            let mut enabled: Vec<_> =
                enabled.filter(|name| !name.contains("wavefront_offset")).collect();
            let mut ours: Vec<_> =
                items(&kernel["descriptor"][list]).iter().filter_map(Value::as_str).collect();
            ours.sort();
            enabled.sort();
            assert_eq!(ours, enabled, "{target}");
        }
    }
}

#[test]
fn arguments_have_names_types_and_layout() {
    // The compiler itself confirms the offsets that are expected below.
    let text = "struct Base { short id; };
        struct Shape : Base { static const int rank = 2; long dims[2][3]; struct { float x, y; } origin; unsigned a : 3, b : 9; };
        static_assert(__builtin_offsetof(Shape, dims) == 8 && __builtin_offsetof(Shape, origin.y) == 60 && sizeof(Shape) == 72);
        struct Empty {};
        typedef unsigned long size_t;
        extern \"C\" __global__ void k(char flag, const float *__restrict in, Empty, Shape shape, size_t unused, int **out) {
          **out = flag + *in + shape.b + __builtin_amdgcn_workgroup_size_x(); }";
    for version in ["-gdwarf-4", "-gdwarf-5"] {
        let object =
            Build::device(Llvm::V22, source("arguments.hip", text)).flags([version]).code_object();
        let kernel = meta(&object, "k");
        let (arguments, hidden) = items(&kernel["arguments"]).split_at(6);
        let summary: Vec<_> =
            arguments.iter().map(|a| json!([a["offset"], a["name"], a["type"]])).collect();
        let expected = json!([
            [0, "flag", "char"],
            [8, "in", "const float *__restrict"],
            [16, null, "Empty"],
            [24, "shape", "Shape"],
            [96, "unused", "size_t"],
            [104, "out", "int **"]
        ]);
        assert_eq!(json!(summary), expected);
        assert!(column(hidden, "kind").contains(&"hidden_group_size_x"));
        let fields = items(&arguments[3]["fields"]);
        let layout: Vec<_> =
            fields.iter().map(|f| json!([f["offset"], f["name"], f["size"], f["bits"]])).collect();
        let expected = json!([
            [0, null, 2, null],
            [8, "dims", 48, null],
            [56, "origin", 8, null],
            [64, "a", 4, [0, 3]],
            [64, "b", 4, [3, 9]]
        ]);
        assert_eq!(json!(layout), expected, "{version}");
        assert_eq!(
            (&fields[1]["type"], &fields[2]["fields"][1]["offset"]),
            (&json!("long[2][3]"), &json!(60))
        );
    }
    let bare = meta(&pair(Llvm::V22).flags(["-gline-tables-only"]).code_object(), "plain");
    assert_eq!(
        json!([bare["arguments"][1]["offset"], bare["arguments"][1]["name"]]),
        json!([8, null])
    );
}

#[track_caller]
fn assert_defined(object: &Path, kernel: &str, first_line: u32, last_line: Option<u32>) {
    let file = fixture("pair.hip");
    let checksum =
        format!("{:032x}", u128::from_be_bytes(Md5::digest(fs::read(&file).unwrap()).into()));
    let expected = json!({
        "file": file, "status": "verified", "checksum": checksum,
        "first_line": first_line, "last_line": last_line, "unit": file,
    });
    assert_eq!(meta(object, kernel)["definition"], expected);
}

#[test]
fn a_kernels_definition_comes_from_dwarf() {
    // Line tables alone have no declarations, so the first line is the first that has code.
    for (flag, to_code) in [("-g", 0), ("-gline-tables-only", 1)] {
        let object = pair(Llvm::V22).flags([flag]).code_object();
        assert_defined(&object, "plain", 3 + to_code, Some(7));
        assert_defined(&object, "fill", 9 + to_code, Some(11));
        assert!(
            nexus!["meta", object, "fill"]
                .text()
                .contains(&format!("pair.hip:{}-11 (verified)", 9 + to_code))
        );
    }
    assert!(meta(&pair(Llvm::V22).flags(["-g0"]).code_object(), "plain")["definition"].is_null());
}

#[test]
fn a_kernels_definition_comes_from_bitcode() {
    assert_defined(&pair(Llvm::V19).flags(["-fgpu-rdc"]).object(), "fill", 9, None);
    let undebugged = meta(&pair(Llvm::V19).flags(["-fgpu-rdc", "-g0"]).object(), "fill");
    assert_eq!(undebugged["unit"], json!(fixture("pair.hip")));

    let scratch = Scratch::new();
    let object = scratch.copy(
        "embedded.co",
        pair(Llvm::V19).flags(["-Xclang", "-fembed-bitcode=all"]).code_object(),
    );
    run(Llvm::V22.tool("llvm-objcopy").arg("--strip-debug").arg(&object));
    assert_defined(&object, "plain", 3, None);
    run(Llvm::V22
        .tool("llvm-objcopy")
        .arg("--rename-section=.llvmbc=.jit.bitcode.1234")
        .arg(&object));
    assert_defined(&object, "fill", 9, None);
}
