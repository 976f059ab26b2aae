//! `--line-tables-only`, on code objects and on bitcode.

use std::path::Path;

use nexus_testkit::{Build, Llvm, source, stdout};

use crate::common::{Ask, items};
use crate::{Scratch, fixture, length, module, nexus, read};

const FLAG: &str = "--line-tables-only";

#[test]
fn show_gives_the_same_chains_and_still_verifies_the_source() {
    let scratch = Scratch::new();
    let object = module(&["gfx90a"]).code_object();
    let bundle = scratch.pack("small.co", &object, &[FLAG]);
    let entry = Llvm::V22.unbundle(&bundle, "gfx90a");
    assert!(length(&entry) < length(&object));
    assert!(!stdout(Llvm::V22.tool("llvm-dwarfdump").arg(entry)).contains("DW_TAG_structure_type"));

    let [before, after] =
        [object, bundle].map(|input| nexus!["show", input, "horner<9>"].kernels().remove(0));
    assert_eq!(after["instructions"], before["instructions"]);
    assert!(items(&after["instructions"]).iter().any(|it| items(&it["frames"]).len() > 1));
    assert_eq!(after["sources"][0]["status"], "verified");
}

fn bitcode(llvm: Llvm) -> Build {
    Build::device(llvm, fixture("module.hip")).flags(["-fgpu-rdc", "-emit-llvm"])
}

fn assembly(llvm: Llvm, bitcode: &Path) -> String {
    stdout(llvm.tool("llvm-dis").arg(bitcode).args(["-o", "-"]))
}

#[test]
fn bitcode_goes_through_the_llvm_that_wrote_it() {
    let scratch = Scratch::new();
    let opt = format!("--llvm={}", Llvm::V19.tool("opt").get_program().display());
    for (llvm, flags) in [
        (Llvm::V15, &[FLAG][..]),
        (Llvm::V19, &[FLAG]),
        (Llvm::V22, &[FLAG]),
        (Llvm::V19, &[FLAG, &opt]),
    ] {
        let input = bitcode(llvm).bundle();
        let entry = Llvm::V22.unbundle(&scratch.pack("small.co", &input, flags), "gfx90a");
        let text = assembly(llvm, &entry);
        for kept in ["emissionKind: LineTablesOnly", "inlinedAt", "checksumkind: CSK_MD5", "@twin"]
        {
            assert!(text.contains(kept), "{llvm:?} lost {kept}");
        }
        assert!(!text.contains("DILocalVariable"), "{llvm:?}");
    }
}

#[test]
fn bitcode_is_kept_with_a_note_if_the_named_llvm_is_missing_wrong_or_crashes() {
    let scratch = Scratch::new();
    let (input, output) = (bitcode(Llvm::V19).bundle(), scratch.path("out.co"));
    let crashing =
        Build::c(source("opt.c", "#include <signal.h>\nint main() { raise(SIGKILL); }")).program();
    for (llvm, cause) in [
        (scratch.path("libLLVM-19.so"), "No such file"),
        (Llvm::V22.library(), "another version"),
        (Llvm::V15.library(), "libLLVM-15.so failed"),
        (crashing, "SIGKILL"),
    ] {
        nexus!["pack", input, "-o", output, FLAG, "--llvm", llvm]
            .exits(0)
            .says(&["keeps its debug data", cause]);
        assert!(
            read(Llvm::V19.unbundle(&output, "gfx90a"))
                == read(Llvm::V19.unbundle(&input, "gfx90a"))
        );
    }
}

#[test]
fn bitcode_of_a_release_that_is_not_installed_is_kept_with_a_note() {
    let scratch = Scratch::new();
    let mut bytes = read(bitcode(Llvm::V19).code_object());
    // The producer's name is in six-bit letters: `LLVM1`, of which one bit makes the `1` a `9`.
    let name = [37, 37, 47, 38, 53].iter().rfold(0, |bits, letter| bits << 6 | letter);
    let head = u128::from_le_bytes(bytes[12..28].try_into().unwrap());
    let at = (0..98).find(|at| head >> at & 0x3fff_ffff == name).unwrap();
    bytes[12..28].copy_from_slice(&(head | 8 << (at + 24)).to_le_bytes());

    let (input, output) = (scratch.write("future.bc", &bytes), scratch.path("out.co"));
    nexus!["pack", input, "-o", output, FLAG].exits(0).says(&["LLVM 99, which is not installed"]);
    assert!(read(Llvm::V19.unbundle(&output, "gfx90a")) == bytes);
}

#[test]
fn split_dwarf_is_kept_with_a_note() {
    let scratch = Scratch::new();
    // The compiler writes the .dwo file beside the source.
    let kernel = source("split.hip", "__global__ void one(int *x) { *x = 1; }\n");
    let object = Build::device(Llvm::V19, kernel).flags(["-gsplit-dwarf"]).code_object();
    let mut command = nexus!["pack", object, "-o", scratch.path("out.co"), FLAG, "--json"];
    let report = command.exits(0).says(&["split.co", "split DWARF"]).json();
    assert_eq!(report["notes"][0]["objects"], 1);
    assert_eq!(report["total"]["inflated_bytes"], length(object));
}
