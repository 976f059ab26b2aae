//! The same two kernels, in every kind of container.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use nexus_testkit::{Build, Llvm, Runtime, run, source};

use crate::common::{Ask, column, items};
use crate::nexus;
use crate::support::*;

const TARGETS: [&str; 2] = ["gfx90a", "gfx1030"];

#[test]
fn code_objects_of_every_version_are_read() {
    let versions = [(Llvm::V15, 2), (Llvm::V15, 3), (Llvm::V15, 4), (Llvm::V19, 5), (Llvm::V22, 6)];
    for (llvm, version) in versions {
        let flag = format!("-mcode-object-version={version}");
        let object = pair(llvm).targets(["gfx906:xnack-"]).flags([flag]).code_object();
        let kernels = nexus!["show", object, "--all"].kernels();
        assert_eq!(column(&kernels, "symbol"), PAIR, "version {version}");
        for kernel in &kernels {
            assert!(kernel["target"].as_str().unwrap().starts_with("gfx906"));
            assert!(number(&kernel["vgprs"]) > 0, "version {version}");
            let code = items(&kernel["instructions"]);
            assert!(code[0]["text"].as_str().unwrap().starts_with("s_load"), "version {version}");
            assert_eq!(code.last().unwrap()["text"], "s_endpgm");
        }
        let arguments = &nexus!["meta", object, "plain"].kernels()[0]["arguments"];
        assert_eq!((&arguments[1]["name"], number(&arguments[1]["offset"])), (&"n".into(), 8));
    }
}

#[test]
fn stripped_code_objects_give_the_same_assembly() {
    let (scratch, object) = (Scratch::new(), pair(Llvm::V22).code_object());
    let assembly = |path| {
        let kernels = nexus!["show", path, "--all", "--no-source"].kernels();
        kernels.iter().map(|k| (k["instructions"].clone(), k["vgprs"].clone())).collect::<Vec<_>>()
    };
    for flag in ["--strip-all", "--strip-sections"] {
        run(Llvm::V22.tool("llvm-objcopy").arg(flag).arg(&object).arg(scratch.path(flag)));
        assert_eq!(assembly(scratch.path(flag)), assembly(object.clone()), "{flag}");
    }
}

#[test]
fn bundles_give_the_bundlers_bytes() {
    let scratch = Scratch::new();
    let plain = pair(Llvm::V19).targets(TARGETS).bundle();
    let by_clang = [Llvm::V19, Llvm::V22]
        .map(|llvm| pair(llvm).targets(TARGETS).flags(["--offload-compress"]).bundle());
    assert_eq!(by_clang.each_ref().map(|path| fs::read(path).unwrap()[4]), [2, 3]);
    let by_hand = [(1, true), (1, false), (2, true), (3, true)].map(|(version, zlib)| {
        scratch.write(
            &format!("{version}-{zlib}.co"),
            compress(&fs::read(&plain).unwrap(), version, zlib),
        )
    });
    for bundle in [&plain].into_iter().chain(&by_clang).chain(&by_hand) {
        assert_eq!(symbols(bundle), [PAIR, PAIR].concat(), "{bundle:?}");
        for target in TARGETS {
            let expected = fs::read(Llvm::V22.unbundle(bundle, target)).unwrap();
            assert!(extracted(bundle, &["--target", target]) == [expected], "{bundle:?} {target}");
        }
    }
}

#[test]
fn a_section_of_many_bundles_is_stepped_through_by_size() {
    // A kernel's constant holds the magic numbers that a search would trip over.
    let decoy = source(
        "decoy.hip",
        r#"__constant__ char text[] = "CCOB\2\0\1\0__CLANG_OFFLOAD_BUNDLE__\1\0\0\0\0\0\0\0";
           extern "C" __global__ void decoy(char *p) { *p = text[*p]; }"#,
    );
    let decoy = fs::read(Build::device(Llvm::V19, decoy).bundle()).unwrap();
    let bundle = fs::read(pair(Llvm::V19).bundle()).unwrap();
    let mut section = Vec::new();
    for part in [
        &decoy,
        &compress(&bundle, 1, true),
        &compress(&decoy, 1, false),
        &compress(&bundle, 2, false),
    ] {
        section.resize(section.len().next_multiple_of(4096), 0);
        section.extend(part);
    }
    section.push(b'\n');
    let scratch = Scratch::new();
    let host = host_with_section(&scratch, "many.o", ".hip_fatbin", &section);
    assert_eq!(symbols(&host), [&["decoy"][..], &PAIR, &["decoy"], &PAIR].concat());
}

#[test]
fn host_files_and_archives_are_read() {
    let scratch = Scratch::new();
    let other = source("other.hip", "extern \"C\" __global__ void other(int *p) { *p = 1; }");
    let objects = [pair(Llvm::V19).object(), Build::device(Llvm::V19, other).object()];
    let both = [&PAIR[..], &["other"]].concat();
    assert_eq!(symbols(&objects[0]), PAIR);

    let main = scratch.write("main.c", "int main(void) { return 0; }");
    let link = |name, flags: &[&str]| {
        run(Command::new("cc")
            .args(flags)
            .args(&objects)
            .arg(&main)
            .args(["-lamdhip64", "-o"])
            .arg(scratch.path(name)));
        scratch.path(name)
    };
    assert_eq!(symbols(&link("lib.so", &["-shared"])), both);
    let program = link("app", &[]);
    assert_eq!(symbols(&program), both);
    run(Llvm::V22.tool("llvm-objcopy").arg("--strip-sections").arg(&program));
    assert_eq!(symbols(&program), both);

    for mode in ["rc", "rcT"] {
        let archive = scratch.path(&format!("{mode}.a"));
        run(Llvm::V22.tool("llvm-ar").arg(mode).arg(&archive).args(&objects));
        assert_eq!(symbols(&archive), both, "{mode}");
    }
    let listed = nexus!["ls", scratch.path("rc.a"), "--objects"].text();
    assert!(listed.contains("rc.a(other.o)"), "{listed}");
}

#[test]
fn offload_binaries_are_read() {
    let scratch = Scratch::new();
    let objects = TARGETS.map(|target| pair(Llvm::V19).targets([target]).code_object());
    let images = objects.iter().zip(TARGETS).map(|(object, target)| {
        format!(
            "--image=file={},triple=amdgcn-amd-amdhsa,arch={target},kind=openmp",
            object.display()
        )
    });
    let binary = scratch.path("images");
    run(Llvm::V19.tool("clang-offload-packager").args(images).arg("-o").arg(&binary));
    let mut expected = objects.map(|object| fs::read(object).unwrap());
    expected.sort();
    assert!(extracted(&binary, &[]) == expected);
}

/// No installed LLVM writes version 2, so this follows its header, `OffloadBinary.h`.
#[test]
fn an_offload_binary_of_version_2_holds_several_images() {
    let objects =
        TARGETS.map(|target| fs::read(pair(Llvm::V19).targets([target]).code_object()).unwrap());
    let text = b"triple\0amdgcn-amd-amdhsa";
    let (strings, keys) = (32 + 3 * 40, 32 + 3 * 40 + 24);
    let (first, second) = (keys + text.len(), keys + text.len() + objects[0].len());
    let fields = [
        &[0x2_ad10_ff10, second + objects[1].len(), 32, 3][..],
        &[1, strings, 1, second, objects[1].len()],
        &[1 << 32, strings, 1, 0, 0],
        &[1, strings, 1, first, objects[0].len()],
        &[keys, keys + 7, text.len() - 7],
    ];
    let tables: Vec<_> = fields.concat().into_iter().flat_map(usize::to_le_bytes).collect();
    let scratch = Scratch::new();
    let binary = scratch.write("images", [&tables, &text[..], &objects[0], &objects[1]].concat());
    for (target, object) in TARGETS.into_iter().zip(objects) {
        assert!(extracted(&binary, &["--target", target]) == [object]);
    }
}

#[test]
fn bitcode_is_listed_as_bitcode() {
    for driver in ["--no-offload-new-driver", "--offload-new-driver"] {
        let object = pair(Llvm::V22).targets(TARGETS).flags(["-fgpu-rdc", driver]).object();
        let kernels = nexus!["ls", object, "--target", "gfx1030"].kernels();
        assert_eq!(column(&kernels, "symbol"), PAIR, "{driver}");
        assert_eq!(column(&kernels, "format"), ["bitcode"; 2]);
        assert!(nexus!["ls", object].text().contains("bitcode  plain"));
        nexus!["show", object, "plain", "-t", "gfx90a"]
            .exits(2)
            .says(&["LLVM bitcode", "not been compiled"]);
    }
}

#[test]
fn spirv_is_listed_as_spirv() {
    let scratch = Scratch::new();
    let module = scratch
        .write("module", [0x0723_0203u32, 0x0001_0500, 0, 1, 0].map(u32::to_le_bytes).concat());
    let mut bundler = Llvm::V22.tool("clang-offload-bundler");
    bundler.args([
        "--type=o",
        "--targets=host-x86_64-unknown-linux-gnu,hipv4-spirv64-amd-amdhsa--amdgcnspirv",
    ]);
    bundler.args(["--input=/dev/null".into(), format!("--input={}", module.display())]);
    run(bundler.arg(format!("--output={}", scratch.path("bundle").display())));
    assert!(nexus!["ls", scratch.path("bundle")].text().contains("(SPIR-V)"));
    let document = nexus!["ls", scratch.path("bundle"), "--json"].exits(0).json();
    assert_eq!(column(items(&document["objects"]), "format"), ["spirv"]);
}

#[test]
fn code_objects_embedded_in_data_are_found() {
    let runtime = Runtime::Rocm52.library("libhsa-runtime64.so");
    let scratch = Scratch::new();
    let paths = nexus!["extract", runtime, "--target", "gfx90a", "-o", scratch.path("out")].text();
    let by_llvm =
        paths.lines().flat_map(|path| Llvm::V22.kernels(path.as_ref())).map(|kernel| kernel.symbol);
    let kernels = nexus!["ls", runtime, "--target", "gfx90a"].kernels();
    assert!(column(&kernels, "symbol").contains(&"copy_image_to_buffer"));
    assert_eq!(column(&kernels, "symbol"), by_llvm.collect::<Vec<_>>());
}

#[test]
fn a_folder_is_searched_by_content_and_each_file_once() {
    let scratch = Scratch::new();
    let object = scratch.copy("cache/a/kernel.txt", pair(Llvm::V19).code_object());
    scratch.write("cache/b/fake.hsaco", "not a code object");
    scratch.write("cache/b/empty", "");
    symlink(&object, scratch.path("cache/0-link")).unwrap();
    symlink(scratch.path("cache"), scratch.path("cache/b/loop")).unwrap();
    symlink("nowhere", scratch.path("cache/b/dangling")).unwrap();
    run(Command::new("mkfifo").arg(scratch.path("cache/pipe")));
    let document = nexus!["ls", scratch.path("cache"), "--json"].exits(0).json();
    assert_eq!(column(items(&document["kernels"]), "symbol"), PAIR);
    assert_eq!(column(items(&document["objects"]), "origin"), [object.to_str().unwrap()]);
}

#[test]
fn the_target_of_every_processor_is_read_from_its_header() {
    let scratch = Scratch::new();
    let empty = scratch.write("empty.s", "");
    for llvm in [Llvm::V19, Llvm::V22] {
        let help =
            run(llvm.tool("llvm-mc").args(["--triple=amdgcn", "-mcpu=help"]).arg(&empty)).stderr;
        let help = String::from_utf8(help).unwrap();
        let processors = help.lines().filter(|line| line.contains("Select the gfx"));
        let mut processors: Vec<_> =
            processors.filter_map(|line| line.split_whitespace().next()).collect();
        processors.sort();
        processors.dedup();
        let folder = scratch.write(&format!("{llvm:?}/.keep"), "").with_file_name("");
        for processor in &processors {
            let mut assembler = llvm.tool("llvm-mc");
            assembler.args([
                "--triple=amdgcn-amd-amdhsa",
                "--filetype=obj",
                "--amdhsa-code-object-version=6",
            ]);
            run(assembler
                .arg(format!("-mcpu={processor}"))
                .arg(&empty)
                .arg("-o")
                .arg(folder.join(processor)));
        }
        let document = nexus!["ls", folder, "--objects", "--json"].exits(0).json();
        assert!(processors.len() > 45);
        assert_eq!(column(items(&document["objects"]), "target"), processors);
    }
}
