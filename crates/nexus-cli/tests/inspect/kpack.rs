//! kpack archives. No real one is at hand, so these are made from the format's description.

use std::fs;
use std::path::PathBuf;

use nexus_testkit::{Llvm, python, run};
use serde_json::json;

use crate::common::{Ask, column};
use crate::nexus;
use crate::support::*;

/// An archive with `object` for `target` under two libraries' keys.
fn archive(target: &str, object: &[u8], compressed: bool) -> Vec<u8> {
    let mut data = Vec::new();
    let mut blobs = Vec::new();
    data.extend(compressed.then_some(2u32.to_le_bytes()).into_iter().flatten());
    for _ in 0..2 {
        let stored =
            if compressed { zstd::encode_all(object, 1).unwrap() } else { object.to_vec() };
        data.extend(
            compressed.then_some((stored.len() as u32).to_le_bytes()).into_iter().flatten(),
        );
        blobs.push(json!({"offset": 64 + data.len(), "size": stored.len()}));
        data.extend(stored);
    }
    let cell = |ordinal| json!({target: {"type": "hsaco", "ordinal": ordinal, "original_size": object.len()}});
    let mut index = json!({
        "format_version": 1, "group_name": "blas", "gfx_arch_family": target, "gfx_arches": [target],
        "compression_scheme": if compressed { "zstd-per-kernel" } else { "none" },
        "toc": {"lib/libmine.so#0": cell(0), "lib/libmine.so.other#0": cell(1)},
    });
    let (key, value) =
        if compressed { ("zstd_offset", json!(64)) } else { ("blobs", json!(blobs)) };
    index[key] = value;
    let mut header = [&b"KPAK\x01\0\0\0"[..], &(64 + data.len() as u64).to_le_bytes()].concat();
    header.resize(64, 0);
    [header, data, rmp_serde::to_vec_named(&index).unwrap()].concat()
}

fn object(target: &str) -> Vec<u8> {
    fs::read(pair(Llvm::V19).targets([target]).code_object()).unwrap()
}

fn library(scratch: &Scratch) -> PathBuf {
    let reference = json!({"kernel_name": "lib/libmine.so", "kpack_search_paths": ["../.kpack/blas_@GFXARCH@.kpack"]});
    host_with_section(
        scratch,
        "lib/libmine.so",
        ".rocm_kpack_ref",
        &rmp_serde::to_vec_named(&reference).unwrap(),
    )
}

#[test]
fn both_schemes_give_the_stored_bytes() {
    let (scratch, object) = (Scratch::new(), object("gfx90a"));
    for compressed in [false, true] {
        let path = scratch.write("archive", archive("gfx90a", &object, compressed));
        assert!(extracted(&path, &[]) == [object.clone(), object.clone()]);
    }
}

#[test]
fn a_library_leads_to_its_own_code_in_each_targets_archive() {
    let scratch = Scratch::new();
    let library = library(&scratch);
    scratch.write(".kpack/blas_gfx90a.kpack", archive("gfx90a", &object("gfx90a"), true));
    scratch.write(".kpack/blas_gfx1030.kpack", archive("gfx1030", &object("gfx1030"), false));
    assert_eq!(
        column(&nexus!["ls", library].kernels(), "target"),
        ["gfx1030", "gfx1030", "gfx90a", "gfx90a"]
    );
    // In the whole tree each archive is reached twice, and counts once.
    assert_eq!(symbols(&scratch.path("")).len(), 8);
}

#[test]
fn a_missing_archive_is_named_and_can_be_pointed_to() {
    let scratch = Scratch::new();
    let library = library(&scratch);
    nexus!["ls", library].exits(2).says(&[
        "libmine.so",
        "kpack",
        ".kpack/blas_@GFXARCH@.kpack",
        "ROCM_KPACK_PATH",
    ]);
    let elsewhere = scratch.write("elsewhere.kpack", archive("gfx90a", &object("gfx90a"), true));
    for variable in ["ROCM_KPACK_PATH", "ROCM_KPACK_PATH_PREFIX"] {
        assert_eq!(
            column(&nexus!["ls", library].env(variable, &elsewhere).kernels(), "symbol"),
            PAIR
        );
    }
}

#[test]
fn a_wheel_has_its_own_archives_or_says_that_they_are_elsewhere() {
    let scratch = Scratch::new();
    library(&scratch);
    let zip = |name: &str, members: &[&str]| {
        run(python()
            .args(["-m", "zipfile", "-c", name])
            .args(members)
            .current_dir(scratch.path("")));
        scratch.path(name)
    };
    nexus!["ls", zip("host.whl", &["lib"])].exits(2).says(&[
        "host.whl",
        "kpack",
        "another package",
    ]);
    scratch.write(".kpack/blas_gfx90a.kpack", archive("gfx90a", &object("gfx90a"), true));
    assert_eq!(symbols(&zip("whole.whl", &["lib", ".kpack"])), PAIR.repeat(2));
}
