//! Libraries and wheels as they are shipped.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use nexus_testkit::{Llvm, Wheel, rocrand};

use crate::common::{Ask, column, items};
use crate::nexus;
use crate::support::*;

/// Compares the kernels of one target, and all their instructions, with LLVM's view of `object`.
fn assert_equals_llvm(input: &Path, target: &str, object: &Path) {
    let mut show = nexus!["show", input, "--all", "--no-source", "--target", target];
    let ours = show.env("NEXUS_DISASSEMBLER", Llvm::V22.library()).kernels();
    let listing: HashMap<_, _> =
        Llvm::V22.disassemble(object).into_iter().map(|i| (i.address, i)).collect();
    let theirs = Llvm::V22.kernels(object);
    assert_eq!(ours.len(), theirs.len());
    for expected in theirs {
        let kernel = ours.iter().find(|kernel| kernel["symbol"] == expected.symbol).unwrap();
        assert_eq!(
            (number(&kernel["address"]), number(&kernel["size"])),
            (expected.address, expected.size)
        );
        for (field, key) in [
            ("vgprs", ".vgpr_count"),
            ("sgprs", ".sgpr_count"),
            ("lds_bytes", ".group_segment_fixed_size"),
        ] {
            assert_eq!(kernel[field].to_string(), expected.metadata[key]);
        }
        let sizes =
            items(&kernel["instructions"]).iter().map(|instruction| number(&instruction["size"]));
        assert_eq!(sizes.sum::<u64>(), expected.size);
        for instruction in instructions(kernel) {
            let (ours, theirs) = (
                instruction["text"].as_str().unwrap(),
                &listing[&number(&instruction["address"])].text,
            );
            // LLVM 22 gives up on gfx12 code that names half of a register.
            let gave_up = theirs.starts_with(".long") || theirs.contains("Invalid register");
            let names_a_half = ours.contains(".l") || ours.contains(".h");
            assert!(
                ours == theirs || (target == "gfx1201" && gave_up && names_a_half),
                "{ours} | {theirs}"
            );
        }
    }
}

#[test]
fn rocrand_equals_llvms_view_of_it() {
    let bundle = Llvm::V22.fat_binary(&rocrand());
    // LLVM 22 refuses this bundle's spelling of the host.
    let ids = Llvm::V19.bundle_ids(&bundle);
    let targets: Vec<_> =
        ids.iter().filter_map(|id| id.strip_prefix("hipv4-amdgcn-amd-amdhsa--")).collect();
    let mut expected: Vec<_> =
        targets.iter().map(|t| fs::read(Llvm::V19.unbundle(&bundle, t)).unwrap()).collect();
    expected.sort();
    assert!(extracted(&rocrand(), &[]) == expected);
    assert_eq!(symbols(&rocrand()).len(), 80 * targets.len());
    for target in ["gfx803", "gfx90a:xnack-", "gfx1030"] {
        assert_equals_llvm(&rocrand(), target, &Llvm::V19.unbundle(&bundle, target));
    }
}

#[test]
fn a_wheel_reads_as_its_unpacked_folder_does() {
    let list = |input| {
        let kernels = nexus!["ls", input, "--target", "gfx942"].kernels();
        let mut list: Vec<_> =
            kernels.iter().map(|k| (k["symbol"].to_string(), number(&k["size"]))).collect();
        list.sort();
        list
    };
    assert_eq!(list(Wheel::JaxPlugin.file()).len(), 27);
    assert_eq!(list(Wheel::JaxPlugin.file()), list(Wheel::JaxPlugin.unpacked()));
}

#[test]
fn a_compressed_library_equals_llvms_view_of_it() {
    let document = nexus!["ls", Wheel::JaxPlugin.unpacked(), "--objects", "--json", "-t", "gfx942"]
        .exits(0)
        .json();
    let origins = column(items(&document["objects"]), "origin");
    // The bundler reads only the first bundle of a section.
    let single =
        origins.iter().find(|&origin| origins.iter().filter(|other| *other == origin).count() == 1);
    let library = Path::new(single.unwrap());
    let bundle = Llvm::V22.fat_binary(library);
    for target in ["gfx942", "gfx950", "gfx1201"] {
        let object = Llvm::V22.unbundle(&bundle, target);
        assert!(extracted(library, &["--target", target]) == [fs::read(&object).unwrap()]);
        assert_equals_llvm(library, target, &object);
    }
}
