//! Input that cannot be read gets its path and the cause, and hides nothing that can.

use std::fs;
use std::path::Path;

use nexus_testkit::{Llvm, Wheel, rocrand, run};

use crate::common::{Answer, Ask, column, items};
use crate::nexus;
use crate::support::*;

#[track_caller]
fn refused(path: &Path, causes: &[&str]) -> Answer {
    let answer = nexus!["ls", path].exits(2);
    answer.says(&[path.to_str().unwrap()]).says(causes);
    answer
}

fn bundle() -> Vec<u8> {
    fs::read(pair(Llvm::V19).targets(["gfx90a", "gfx1030"]).bundle()).unwrap()
}

fn patched(mut bytes: Vec<u8>, offset: usize, patch: &[u8]) -> Vec<u8> {
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    bytes
}

#[test]
fn files_with_no_gpu_code_say_why() {
    let scratch = Scratch::new();
    refused(&scratch.path("absent"), &["No such file"]);
    refused(&scratch.path(""), &["no AMD GPU code", "folder"]);
    refused(&scratch.write("empty", ""), &["is empty"]);
    refused(&scratch.write("notes.co", "just text"), &["no AMD GPU code", "not an executable"]);
    refused(Path::new("/bin/true"), &["no AMD GPU code"]);
    refused(Path::new("/dev/zero"), &["not a regular file"]);
    refused(&host_with_section(&scratch, "cuda.o", ".nv_fatbin", b"\x50\xed\x55\xba"), &["NVIDIA"]);
}

#[test]
fn a_truncated_file_gives_what_is_left_of_it() {
    let scratch = Scratch::new();
    let library = fs::read(rocrand()).unwrap();
    let answer = refused(
        &scratch.write("half.so", &library[..library.len() * 3 / 4]),
        &["truncated", "offset 0x"],
    );
    let (left, whole) = (answer.stdout.lines().count() - 1, symbols(&rocrand()).len());
    assert!(left % 80 == 0 && (80..whole).contains(&left), "{left}");
    let origins = nexus!["ls", scratch.path("half.so"), "--objects"].exits(2).stdout;
    assert!(origins.lines().skip(1).all(|line| line.contains("in bundle")), "{origins}");

    let object = fs::read(pair(Llvm::V19).code_object()).unwrap();
    let wheel = fs::read(Wheel::JaxPlugin.file()).unwrap();
    for whole in [object, bundle(), compress(&bundle(), 2, false), wheel] {
        refused(&scratch.write("cut", &whole[..whole.len() - 100]), &["truncated"]);
    }
}

#[test]
fn one_bad_bundle_does_not_hide_the_others() {
    let scratch = Scratch::new();
    let good = compress(&bundle(), 2, false);
    for (bad, cause) in [
        (patched(bundle(), 24, &[0xff; 8]), "entries"),
        (patched(good.clone(), 4, &[9]), "version 9"),
        (patched(good.clone(), 24, b"junk"), "damaged compressed data"),
    ] {
        let section = [&good[..], &bad, &good].concat();
        let host = host_with_section(&scratch, "host.o", ".hip_fatbin", &section);
        let answer = nexus!["ls", host, "--json"].exits(2);
        assert_eq!(column(items(&answer.json()["kernels"]), "symbol"), PAIR.repeat(4), "{cause}");
        let offset =
            fs::read(&host).unwrap().windows(bad.len()).position(|part| part == bad).unwrap();
        answer.says(&["host.o", cause, &format!("offset {offset:#x}")]);
    }
}

#[test]
fn a_wrong_hash_is_found_and_nothing_of_that_bundle_is_extracted() {
    let scratch = Scratch::new();
    let path = scratch.write("bundle", patched(compress(&bundle(), 2, false), 16, b"12345678"));
    refused(&path, &["hash does not match"]);
    nexus!["extract", path, "-o", scratch.path("out")].exits(2).says(&["hash does not match"]);
    assert_eq!(fs::read_dir(scratch.path("out")).unwrap().count(), 0);
}

#[test]
fn input_past_a_limit_is_refused() {
    let scratch = Scratch::new();
    let bomb = patched(compress(&bundle(), 3, false), 16, &(1u64 << 40).to_le_bytes());
    refused(&scratch.write("bomb", bomb), &["limit of 32 GiB"]);

    let mut inner = scratch.copy("0", pair(Llvm::V19).code_object());
    for level in 1..=8 {
        let outer = scratch.path(&format!("{level}.a"));
        run(Llvm::V22.tool("llvm-ar").arg("rcS").arg(&outer).arg(inner));
        inner = outer;
    }
    assert_eq!(symbols(&scratch.path("7.a")), PAIR);
    refused(&inner, &["limit of 8 levels"]);
}

#[test]
fn without_a_disassembler_only_show_and_grep_fail() {
    let (scratch, object) = (Scratch::new(), pair(Llvm::V19).code_object());
    let without = |mut command: std::process::Command, status| {
        command.env("NEXUS_DISASSEMBLER", "/no/such/library.so").exits(status)
    };
    without(nexus!["ls", object, "--long"], 0);
    without(nexus!["meta", object], 0);
    without(nexus!["extract", object, "-o", scratch.path("out")], 0);
    for command in [nexus!["show", object, "--all"], nexus!["grep", "s_endpgm", object]] {
        let answer = without(command, 2);
        assert_eq!(answer.stderr.matches("/no/such/library.so").count(), 1, "{}", answer.stderr);
    }
}

#[test]
fn an_unknown_processor_is_listed_and_never_decoded_as_another() {
    let scratch = Scratch::new();
    let mut object = patched(fs::read(pair(Llvm::V19).code_object()).unwrap(), 48, &[0x7f]);
    let name = object.windows(8).position(|part| part == b"--gfx90a").unwrap();
    object = patched(object, name, b"--gfx9ff");
    scratch.write("mixed/future.co", object);
    scratch.copy("mixed/known.co", pair(Llvm::V19).code_object());
    let kernels = nexus!["ls", scratch.path("mixed/future.co"), "--long"].kernels();
    assert_eq!(column(&kernels, "target"), ["gfx9ff"; 2]);
    assert!(kernels[0]["occupancy"].is_null());
    let answer = nexus!["show", scratch.path("mixed"), "--all", "--json"].exits(2);
    assert_eq!(column(items(&answer.says(&["gfx9ff"]).json()["kernels"]), "target"), ["gfx90a"; 2]);
}

#[test]
fn damaged_debug_data_costs_only_the_lines() {
    let scratch = Scratch::new();
    let object = scratch.copy("object", pair(Llvm::V19).code_object());
    let junk =
        format!("--update-section=.debug_line={}", scratch.write("junk", [0xee; 64]).display());
    run(Llvm::V22.tool("llvm-objcopy").arg(junk).arg(&object));
    let answer = nexus!["show", object, "plain"].exits(2);
    assert!(answer.says(&["damaged DWARF"]).stdout.contains("s_endpgm"));
}

#[test]
fn an_output_that_cannot_be_written_is_named() {
    let object = pair(Llvm::V19).code_object();
    nexus!["extract", object, "-o", "/dev/null/out"]
        .exits(2)
        .says(&["/dev/null/out", "Not a directory"]);
    let full = fs::File::create("/dev/full").unwrap();
    nexus!["ls", object].stdout(full).exits(2).says(&["No space left"]);
}
