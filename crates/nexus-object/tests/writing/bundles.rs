//! Written bundles against `clang-offload-bundler`.

use nexus_object::Target;
use nexus_object::container::{Compression, packed_costs, write_packed};
use nexus_testkit::{Llvm, rocrand, rocsparse, run, source};

use crate::{objects_in, read, shapes};

fn packed(objects: &[(&str, &[u8])], level: i32) -> Vec<u8> {
    let targets: Vec<Target> = objects.iter().map(|(name, _)| name.parse().unwrap()).collect();
    let entries: Vec<_> = targets.iter().zip(objects.iter().map(|(_, bytes)| *bytes)).collect();
    let packed = write_packed(&entries, Compression { level, version_3: false }).unwrap();
    assert_eq!(packed.costs.iter().sum::<usize>(), packed.bytes.len());
    assert_eq!(packed_costs(&entries, level), Ok(packed.costs));
    packed.bytes
}

#[test]
fn every_level_unbundles_to_the_same_bytes() {
    let object = read(shapes(Llvm::V19).code_object());
    for level in [1, Compression::FAST, Compression::DEFAULT, 15, 17, Compression::BEST, 22] {
        let bundle = source("level.co", packed(&[("gfx90a", &object)], level));
        assert!(read(Llvm::V19.unbundle(&bundle, "gfx90a")) == object, "level {level}");
    }
}

#[test]
fn an_entry_has_the_id_that_clang_gives_it() {
    let old = shapes(Llvm::V15).flags(["-mcode-object-version=3"]);
    let bitcode = shapes(Llvm::V19).flags(["-emit-llvm"]);
    for build in [shapes(Llvm::V19), old, bitcode] {
        let ours = packed(&[("gfx90a", &read(build.code_object()))], 1);
        let kind =
            |bundle| Llvm::V19.bundle_ids(bundle)[0].split("-amdgcn").next().map(String::from);
        assert_eq!(kind(&source("ids.co", ours)), kind(&build.bundle()), "{build:?}");
    }
}

/// The size of what `clang-offload-bundler --compress` makes of them.
fn llvm_size(objects: &[(&str, &[u8])]) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("theirs.co");
    let mut bundler = Llvm::V22.tool("clang-offload-bundler");
    bundler.args([
        "--type=o",
        "--compress",
        "--targets=host-x86_64-unknown-linux-gnu",
        "--input=/dev/null",
    ]);
    for (target, bytes) in objects {
        bundler.arg(format!("--targets=hipv4-amdgcn-amd-amdhsa--{target}"));
        bundler.arg(format!("--input={}", source("entry.co", bytes).display()));
    }
    run(bundler.arg(format!("--output={}", output.display())));
    read(output).len()
}

#[test]
fn the_default_is_a_tenth_smaller_than_llvm_and_fast_is_no_larger() {
    let objects = objects_in(&rocsparse(), "gfx90a");
    let largest_below =
        |size| [("gfx90a", &objects.iter().rfind(|object| object.len() < size).unwrap()[..])];
    let (small, large) = (largest_below(256 << 10), largest_below(3 << 20));
    let several =
        ["gfx900", "gfx906", "gfx1030"].map(|name| (name, objects_in(&rocrand(), name).remove(0)));
    let several = several.each_ref().map(|(name, bytes)| (*name, &bytes[..]));
    for objects in [&small[..], &large, &several] {
        assert!(packed(objects, Compression::FAST).len() <= llvm_size(objects));
    }
    assert!(packed(&large, Compression::DEFAULT).len() * 10 <= llvm_size(&large) * 9);
}
