//! Each finding on its line, and not in its twin.

use nexus_testkit::{Build, Llvm};

use crate::common::{Ask, column, items};
use crate::nexus;
use crate::support::*;

const KINDS: [&str; 6] = ["spills", "scratch", "sgpr_spills", "flat", "narrow_loads", "f64"];

/// Scratch is reached by buffer instructions on the first two, and by its own on the rest.
#[test]
fn each_kernel_has_its_own_finding_on_the_marked_line_and_twins_have_none() {
    for target in ["gfx90a", "gfx1030", "gfx942", "gfx1201"] {
        let kernels = nexus!["explain", findings(target), "--all"].kernels();
        for kind in KINDS {
            let found = items(&named(&kernels, kind)["findings"]);
            assert_eq!(column(found, "kind"), [kind], "{target}");
            let line = number(&found[0]["location"]["line"]);
            assert_eq!(
                [line],
                marked_lines("findings.hip", &format!("here: {kind}"))[..],
                "{target} {kind}"
            );
        }
        let twins: Vec<_> =
            kernels.iter().filter(|k| k["name"].as_str().unwrap().contains("_twin")).collect();
        assert_eq!(twins.len(), KINDS.len() + 2);
        for twin in twins {
            assert!(
                items(&twin["findings"]).is_empty(),
                "{target} {}: {}",
                twin["name"],
                twin["findings"]
            );
        }
    }
}

/// The compiler marks spills and reloads in its assembly.
#[test]
fn the_evidence_for_spills_is_what_the_compiler_calls_spills() {
    for target in ["gfx90a", "gfx942"] {
        let build = Build::device(Llvm::V22, fixture("findings.hip")).targets([target]);
        let assembly = std::fs::read_to_string(build.flags(["-S"]).code_object()).unwrap();
        let (_, assembly) = assembly.split_once("\nspills:").unwrap();
        let (assembly, _) = assembly.split_once(".Lfunc_end").unwrap();
        let expected =
            assembly.matches("Folded Spill").count() + assembly.matches("Folded Reload").count();

        let kernels = nexus!["explain", findings(target), "spills"].kernels();
        let sites = items(&kernels[0]["findings"][0]["sites"]);
        assert_eq!(
            sites.iter().map(|site| items(&site["addresses"]).len()).sum::<usize>(),
            expected
        );
        assert_eq!(sites[0]["depth"], 1, "{target}");
    }
}

/// The addresses are computed before the loop, where the compiler gives them no line.
#[test]
fn spills_of_hoisted_values_get_the_line_that_needs_them() {
    let source = nexus_testkit::source(
        "hoisted.hip",
        "#define LANE __builtin_amdgcn_workitem_id_x()
         __global__ void k(const float *in, float *out, int n) {
           float sums[100] = {};
           for (int i = 0; i < n; i++) {
             __builtin_amdgcn_s_barrier();
             _Pragma(\"unroll\")
             for (int j = 0; j < 100; j++) sums[j] += ((const volatile float *)in)[j * n + LANE];
           }
           for (int j = 0; j < 100; j++) out[j] = sums[j];
         }",
    );
    for target in ["gfx906", "gfx1100"] {
        let build = Build::device(Llvm::V19, &source).targets([target]);
        let kernels =
            nexus!["explain", build.flags(["-gline-tables-only"]).code_object()].kernels();
        let spills = items(&kernels[0]["findings"]).iter().find(|found| found["kind"] == "spills");
        let sites = items(&spills.unwrap()["sites"]);
        assert!(sites.iter().all(|site| !site["location"].is_null()), "{target}");
        assert_eq!(sites[0]["location"]["line"], 7, "{target}");
    }
}

#[test]
fn findings_are_ordered_by_weight_and_a_loop_adds_weight() {
    let source = nexus_testkit::source(
        "weights.hip",
        "#define LANE __builtin_amdgcn_workitem_id_x()
         __global__ void k(float *data, const char *bytes, int n) {
           float x = data[LANE] * 0.1;
           for (int i = LANE; i < n; i += 64) x += bytes[i];
           data[LANE] = x;
         }",
    );
    let object = Build::device(Llvm::V22, source).code_object();
    let kernels = nexus!["explain", object].kernels();
    assert_eq!(column(items(&kernels[0]["findings"]), "kind"), ["narrow_loads", "f64"]);
    let warnings = nexus!["explain", object, "--findings"].text();
    assert_eq!(warnings.lines().count(), 2);
    assert_has(&warnings, &["weights.hip:4: narrow_loads: 1 load", "weights.hip:3: f64: "]);
}

#[test]
fn spills_to_agprs_use_no_scratch() {
    let object = build(&["-DWIDTH=130", "-DBOUND=512"]).targets(["gfx908"]).code_object();
    let kernels = nexus!["explain", object, "tiled"].kernels();
    assert_eq!(kernels[0]["scratch_bytes"], 0);
    assert_has(kernels[0]["findings"][0]["message"].as_str().unwrap(), &["into AGPRs"]);
}

#[test]
fn flat_accesses_are_no_finding_where_there_are_no_others() {
    let kernels = nexus!["explain", build(&[]).targets(["gfx803"]).code_object(), "fill"].kernels();
    assert_eq!(kernels[0]["mix"]["flat"], 1);
    assert!(items(&kernels[0]["findings"]).is_empty());
}
