//! Choosing kernels by target and by name.

use nexus_testkit::{Build, Llvm, source};

use crate::common::{Ask, column, items};
use crate::nexus;
use crate::support::*;

#[test]
fn targets_match_by_llvms_rules() {
    let targets = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx942", "gfx9-4-generic", "gfx11-generic"];
    let bundle = pair(Llvm::V22).targets(targets).flags(["-mcode-object-version=6"]).bundle();
    for (wanted, expected) in [
        ("gfx90a", &["gfx90a:xnack+", "gfx90a:xnack-"][..]),
        ("gfx90a:sramecc+:xnack-", &["gfx90a:xnack-"]),
        ("gfx942", &["gfx9-4-generic", "gfx942"]),
        ("gfx950", &["gfx9-4-generic"]),
        ("gfx1151", &["gfx11-generic"]),
    ] {
        let kernels = nexus!["show", bundle, "plain", "--all", "--target", wanted].kernels();
        assert_eq!(column(&kernels, "target"), expected);
    }
    nexus!["ls", bundle, "--target", "gfx1030"].exits(1).says(&["no code for gfx1030", "gfx942"]);
    nexus!["ls", bundle, "--target", "mi300"].exits(2).says(&["not a target"]);
}

fn overloads() -> std::path::PathBuf {
    let text = "namespace ns { __global__ void add(int *p) { *p = 1; } }
                __global__ void add_all(int *p) { *p = 2; }
                __global__ void scale(int *p) { *p *= 2; }
                __global__ void scale(float *p) { p[0] = p[1] * p[2] + p[3] / p[4]; }";
    Build::device(Llvm::V19, source("overloads.hip", text)).code_object()
}

#[test]
fn a_name_picks_its_best_match() {
    for (name, expected) in [
        ("_Z5scalePf", "scale(float*)"),
        ("_Z5scalePf.kd", "scale(float*)"),
        ("scale(int*)", "scale(int*)"),
        ("add", "ns::add(int*)"),
        ("d_al", "add_all(int*)"),
    ] {
        assert_eq!(column(&nexus!["show", overloads(), name].kernels(), "name"), [expected]);
    }
    let answer = nexus!["show", overloads(), "absent", "--json"].exits(1);
    assert!(items(&answer.says(&["no kernel", "absent"]).json()["kernels"]).is_empty());
}

#[test]
fn an_ambiguous_name_lists_the_candidates_and_a_way_to_pick() {
    let answer = nexus!["show", overloads(), "scale"].exits(2);
    assert!(
        answer
            .says(&["2 kernels", "scale(int*)", "scale(float*)", "--pick", "--all"])
            .stdout
            .is_empty()
    );
    assert_eq!(
        column(&nexus!["show", overloads(), "scale", "--pick", "2"].kernels(), "name"),
        ["scale(float*)"]
    );
    assert_eq!(nexus!["show", overloads(), "scale", "--all"].kernels().len(), 2);
    assert_eq!(nexus!["ls", overloads(), "scale"].kernels().len(), 2);
    nexus!["show", overloads(), "scale", "--pick", "3"].exits(2).says(&["only 2"]);
}

#[test]
fn copies_of_a_kernel_are_told_apart_by_their_objects() {
    let scratch = Scratch::new();
    scratch.copy("a/k.co", pair(Llvm::V19).code_object());
    scratch.copy("b/k.co", pair(Llvm::V19).flags(["-O0"]).code_object());
    let copies = nexus!["ls", scratch.path(""), "--filter", "^plain$"].kernels();
    let ids = column(&copies, "object");
    assert_ne!(ids[0], ids[1]);
    let shown =
        nexus!["show", ".", "plain", "--object", ids[1]].current_dir(scratch.path("")).kernels();
    assert_eq!(shown[0]["size"], copies[1]["size"]);
}

#[test]
fn a_listing_can_be_ranked() {
    let by =
        |key| column(&nexus!["ls", overloads(), "--sort", key].kernels(), "name")[0].to_owned();
    assert_eq!(
        [by("size"), by("vgprs"), by("name")],
        ["scale(float*)", "scale(float*)", "add_all(int*)"]
    );
    nexus!["ls", overloads(), "--sort", "beauty"].exits(2).says(&["occupancy"]);
}

#[test]
fn grep_finds_what_objdump_lists() {
    let object = pair(Llvm::V22).code_object();
    let stores =
        Llvm::V22.disassemble(&object).into_iter().filter(|i| i.text.starts_with("global_store"));
    let kernels = nexus!["grep", "^global_store", object].kernels();
    let found =
        kernels.iter().flat_map(instructions).map(|instruction| number(&instruction["address"]));
    assert_eq!(found.collect::<Vec<_>>(), stores.map(|store| store.address).collect::<Vec<_>>());

    let text = nexus!["grep", "-i", "GLOBAL_STORE", object, "--filter", "fill"].text();
    assert!(text.starts_with("gfx90a  void fill<7>(int*)"), "{text}");
    assert!(
        text.ends_with("; pair.hip:10  out[__builtin_amdgcn_workitem_id_x()] = N;\n"),
        "{text}"
    );
    assert_eq!(
        nexus!["grep", "s_endpgm", object, "-c", "--filter", "fill"].text().trim(),
        "1  gfx90a  void fill<7>(int*)"
    );
    assert_eq!(nexus!["grep", "v_mfma", object].exits(1).stdout, "");
    nexus!["grep", "(", object].exits(2).says(&["regex"]);
}
