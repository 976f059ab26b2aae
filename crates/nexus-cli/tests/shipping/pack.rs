//! Writing one bundle.

use std::fs;
use std::os::unix::fs::symlink;

use nexus_testkit::{Build, Llvm, rocrand};

use crate::common::{Ask, column, items};
use crate::{Scratch, fixture, length, library, module, nexus, number, other, read};

#[test]
fn llvm_19_and_22_unbundle_it_to_the_same_bytes() {
    let scratch = Scratch::new();
    let targets = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx1030"];
    let objects = targets.map(|target| module(&[target]).code_object());
    for (version, readers) in [(2, &[Llvm::V19, Llvm::V22][..]), (3, &[Llvm::V22])] {
        let bundle = scratch.path("all.co");
        let mut command = nexus!["pack", "-o", bundle, "--json"];
        command.args(&objects).args((version == 3).then_some("--bundle-version=3"));
        let report = command.exits(0).json();
        assert_eq!(read(&bundle)[..6], [b'C', b'C', b'O', b'B', version, 0]);
        for llvm in readers {
            for (target, object) in targets.iter().zip(&objects) {
                assert!(read(llvm.unbundle(&bundle, target)) == read(object), "{llvm:?} {target}");
            }
        }
        let rows = items(&report["targets"]);
        assert_eq!(column(rows, "target"), ["gfx90a:xnack-", "gfx90a:xnack+", "gfx1030"]);
        assert_eq!(
            rows.iter().map(|row| number(&row["packed_bytes"])).sum::<u64>(),
            length(&bundle)
        );
        assert_eq!(number(&rows[2]["original_bytes"]), length(&objects[2]));
        assert!(rows.iter().all(|row| row["ratio"].as_f64().unwrap() > 2.0));
    }
}

#[test]
fn their_compressed_bundles_repack_to_the_same_entries() {
    let scratch = Scratch::new();
    for llvm in [Llvm::V19, Llvm::V22] {
        let build = Build::device(llvm, fixture("module.hip")).targets(["gfx90a", "gfx1030"]);
        let theirs = build.flags(["--offload-compress"]).bundle();
        assert!(read(&theirs).starts_with(b"CCOB"));
        let ours = scratch.pack("ours.co", &theirs, &[]);
        for target in ["gfx90a", "gfx1030"] {
            assert!(read(llvm.unbundle(&ours, target)) == read(llvm.unbundle(&theirs, target)));
        }
    }
}

#[test]
fn a_library_s_contents_pack_for_chosen_targets() {
    let scratch = Scratch::new();
    let flags = ["--target", "gfx90a:xnack-,gfx1030", "--level", "fast"];
    let bundle = scratch.pack("rocrand.co", &rocrand(), &flags);
    assert_eq!(Llvm::V22.bundle_ids(&bundle).len(), 3, "the host's entry and two more");
    let original = Llvm::V15.unbundle(&Llvm::V19.fat_binary(&rocrand()), "gfx1030");
    assert!(read(Llvm::V22.unbundle(&bundle, "gfx1030")) == read(original));

    let mut absent = nexus!["pack", rocrand(), "-o", bundle, "-t", "gfx1030", "-t", "gfx942"];
    absent.exits(2).says(&["no code for gfx942", "gfx803"]);
}

#[test]
fn the_bytes_depend_on_nothing_but_the_code_and_the_level() {
    let scratch = Scratch::new();
    let [a, b] = ["gfx90a", "gfx1030"].map(|target| module(&[target]).code_object());
    let (first, second) = (scratch.path("first"), scratch.path("second"));
    nexus!["pack", a, b, "-o", first].exits(0);
    nexus!["pack", b, scratch.write("copy", read(&a)), a, "-o", second]
        .env("RAYON_NUM_THREADS", "1")
        .exits(0);
    assert!(read(&first) == read(&second));
    assert!(length(scratch.pack("low", &first, &["--level=1"])) > length(&first));
    nexus!["pack", a, "-o", first, "--level=23"].exits(2).says(&["1 to 22"]);
}

#[test]
fn two_objects_for_one_target_are_both_named() {
    let scratch = Scratch::new();
    let (first, output) = (module(&["gfx90a"]).code_object(), scratch.path("out.co"));
    let mut clash = nexus!["pack", first, other("gfx90a").code_object(), "-o", output];
    clash.exits(2).says(&["both for gfx90a", "module.co", "other.co", "-o DIR/"]);
    let mut overlap = nexus!["pack", first, module(&["gfx90a:xnack+"]).code_object(), "-o", output];
    overlap.exits(2).says(&["gfx90a and gfx90a:xnack+, which overlap"]);
    nexus!["pack", library(), "-o", output].exits(2).says(&["both for"]);
    assert!(scratch.files("").is_empty());
}

#[test]
fn generic_code_goes_behind_the_specific_code_that_it_covers() {
    let scratch = Scratch::new();
    let [generic, specific] = ["gfx9-generic", "gfx906"]
        .map(|target| other(target).flags(["-mcode-object-version=6"]).code_object());
    let report =
        nexus!["pack", generic, specific, "-o", scratch.path("out"), "--json"].exits(0).json();
    assert_eq!(column(items(&report["files"][0]["entries"]), "target"), ["gfx906", "gfx9-generic"]);
}

#[test]
fn an_input_is_never_overwritten_under_any_name() {
    let scratch = Scratch::new();
    let original = read(module(&["gfx90a"]).code_object());
    let input = scratch.write("in.co", &original);
    symlink(&input, scratch.path("soft")).unwrap();
    fs::hard_link(&input, scratch.path("hard")).unwrap();
    for output in ["in.co", "soft", "hard", ""] {
        nexus!["pack", input, "-o", scratch.path(output)].exits(2).says(&["never overwritten"]);
    }
    assert!(read(input) == original);
}

#[test]
fn damaged_input_leaves_the_old_output_in_place() {
    let scratch = Scratch::new();
    let plain = module(&["gfx90a", "gfx1030"]).bundle();
    let mut wrong_hash = read(scratch.pack("sound.co", &plain, &[]));
    wrong_hash[16] ^= 1;
    let (plain, object) = (read(plain), read(module(&["gfx90a"]).code_object()));
    let output = scratch.write("out/old.co", "old");
    for (bytes, cause) in [
        (&wrong_hash[..], "hash does not match"),
        (&plain[..plain.len() - 100], "truncated"),
        (&object[..object.len() - 100], "truncated"),
    ] {
        let mut command =
            nexus!["pack", scratch.write("in.co", bytes), "-o", output, "-t", "gfx90a"];
        command.exits(2).says(&["in.co", cause]);
    }
    assert_eq!((scratch.files("out"), read(output)), (vec!["old.co".into()], b"old".into()));
}
