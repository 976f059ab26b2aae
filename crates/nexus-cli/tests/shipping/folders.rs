//! Writing a folder of bundles.

use std::fs;
use std::os::unix::fs::symlink;

use nexus_testkit::{Llvm, Wheel};

use crate::common::{Ask, column};
use crate::{Scratch, library, module, nexus, other, read};

/// A folder laid out like Tensile's: bundles, bare code objects, tables and a link.
fn tensile() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("library/Type_SS_gfx90a.co", read(module(&["gfx90a"]).bundle()));
    scratch.write("library/more/Kernels gfx90a.hsaco", read(other("gfx90a").code_object()));
    scratch.write("library/Kernels-gfx1030.hsaco", read(module(&["gfx1030"]).code_object()));
    scratch.write("library/Type_SS_gfx90a.dat", "solutions");
    symlink("Type_SS_gfx90a.co", scratch.path("library/alias.co")).unwrap();
    scratch
}

#[test]
fn each_file_keeps_its_name_and_its_code() {
    let scratch = tensile();
    let mut command =
        nexus!["pack", scratch.path("library"), "-o", scratch.path("out"), "-t", "gfx90a"];
    command.exits(0).says(&["left out 2 other files", "--copy-rest"]);
    assert_eq!(scratch.files("out"), ["Type_SS_gfx90a.co", "more/Kernels gfx90a.hsaco"]);
    let entry = Llvm::V19.unbundle(&scratch.path("out/more/Kernels gfx90a.hsaco"), "gfx90a");
    assert!(read(entry) == read(other("gfx90a").code_object()));
}

#[test]
fn with_the_rest_copied_the_output_can_replace_the_input() {
    let scratch = tensile();
    for _ in 0..2 {
        scratch.pack("out", &scratch.path("library"), &["--copy-rest"]);
    }
    assert_eq!(scratch.files("out"), scratch.files("library"));
    assert_eq!(read(scratch.path("out/Type_SS_gfx90a.dat")), b"solutions");
    assert_eq!(
        fs::read_link(scratch.path("out/alias.co")).unwrap().to_str(),
        Some("Type_SS_gfx90a.co")
    );
    assert!(read(scratch.path("out/alias.co")).starts_with(b"CCOB"));
}

#[test]
fn a_damaged_file_is_named_and_the_others_are_packed() {
    let scratch = tensile();
    let bundle = read(module(&["gfx90a", "gfx1030"]).bundle());
    scratch.write("library/cut.co", &bundle[..bundle.len() - 100]);
    nexus!["pack", scratch.path("library"), "-o", scratch.path("out")]
        .exits(2)
        .says(&["cut.co", "truncated"]);
    assert_eq!(scratch.files("out").len(), 3);
    assert!(!scratch.path("out/cut.co").exists());
}

#[test]
fn outputs_that_would_clash_are_refused_before_any_is_written() {
    let scratch = tensile();
    let (input, before) = (scratch.path("library"), scratch.files(""));
    for output in ["library", "library/packed/new"] {
        nexus!["pack", input, "-o", scratch.path(output)]
            .exits(2)
            .says(&["outside the input folder"]);
    }
    let [a, b] = ["gfx90a", "gfx1030"].map(|target| module(&[target]).code_object());
    nexus!["pack", a, b, "-o", scratch.path("out/")].exits(2).says(&["module.co", "two inputs"]);
    assert_eq!(scratch.files(""), before);
}

#[test]
fn a_library_gives_a_bundle_for_each_translation_unit() {
    let scratch = Scratch::new();
    scratch.pack("out/", &library(), &[]);
    assert_eq!(scratch.files("out"), ["libmodule.so.0.hipfb", "libmodule.so.1.hipfb"]);
    assert_eq!(Llvm::V22.bundle_ids(&scratch.path("out/libmodule.so.1.hipfb")).len(), 3);

    // Here each target has a section of its own.
    let relocatable = module(&["gfx90a", "gfx1030"]).flags(["-fgpu-rdc"]).object();
    scratch.pack("rdc/", &relocatable, &[]);
    assert_eq!(scratch.files("rdc"), ["module.o.hipfb"]);
}

#[test]
fn a_wheel_s_members_keep_their_paths_and_kernels() {
    let scratch = Scratch::new();
    let wheel = Wheel::JaxPlugin.file();
    let folder = scratch.pack("out/", &wheel, &["-t", "gfx942"]);
    let files = scratch.files("out");
    assert!(
        files.len() == 6 && files.contains(&"jax_rocm7_plugin/_prng.so.hipfb".into()),
        "{files:?}"
    );
    let [before, after] = [wheel, folder]
        .map(|input| nexus!["ls", input, "-t", "gfx942", "--sort", "name"].kernels());
    assert_eq!(column(&after, "symbol"), column(&before, "symbol"));
}
