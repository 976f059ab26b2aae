//! Where the bytes go, and what would be saved.

use std::path::Path;
use std::process::Command;

use nexus_testkit::{Llvm, Wheel, rocrand, stdout};
use serde_json::Value;

use crate::common::{Ask, items};
use crate::{Scratch, length, library, module, nexus, number, read};

pub fn sum(rows: &Value, field: &str) -> u64 {
    items(rows).iter().map(|row| number(&row[field])).sum()
}

#[track_caller]
pub fn row<'a>(rows: &'a Value, name: &str) -> &'a Value {
    items(rows)
        .iter()
        .find(|row| row["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {rows}"))
}

/// Checks that every breakdown of `report` adds up to `stored` bytes.
#[track_caller]
pub fn check_totals(report: &Value, stored: u64) {
    assert_eq!(report["total"]["stored_bytes"], stored);
    for field in ["stored_bytes", "inflated_bytes"] {
        for list in ["targets", "sections", "families", "files"] {
            assert_eq!(
                sum(&report[list], field),
                number(&report["total"][field]),
                "{list} {field}"
            );
        }
        assert_eq!(sum(&report["objects"], field), number(&report["gpu_code"][field]));
    }
}

#[track_caller]
fn measure(file: &Path) -> Value {
    let report = nexus!["size", file, "--json"].exits(0).json();
    check_totals(&report, length(file));
    report
}

fn saving(report: &Value, what: &str) -> u64 {
    let is_it = |saving: &&Value| saving["action"] == what || saving["target"] == what;
    number(&items(&report["savings"]).iter().find(is_it).unwrap()["saved_bytes"])
}

#[test]
fn kinds_of_section_agree_with_llvm_size() {
    let object = module(&["gfx90a"]).code_object();
    let table = stdout(Llvm::V22.tool("llvm-size").arg("-A").arg(&object));
    let theirs = |prefix: &str| {
        let lines = table.lines().filter(|line| line.starts_with(prefix));
        lines
            .map(|line| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap())
            .sum::<u64>()
    };
    let report = measure(&object);
    let ours = |name| number(&row(&report["sections"], name)["stored_bytes"]);
    assert_eq!(ours("code"), theirs(".text"));
    assert_eq!(ours("debug: line tables"), theirs(".debug_line"));
    assert_eq!(ours("debug: line tables") + ours("debug: other"), theirs(".debug"));
    assert_eq!(ours("metadata"), theirs(".note") + theirs(".comment"));
}

#[test]
fn templates_and_duplicates_agree_with_the_symbol_table() {
    let scratch = Scratch::new();
    let object = module(&["gfx90a"]).code_object();
    for name in ["a.co", "b.co"] {
        scratch.write(name, read(&object));
    }
    scratch.write("notes.txt", "no code");
    let report = nexus!["size", scratch.path(""), "--json"].exits(0).json();
    check_totals(&report, 2 * length(&object) + 7);

    let kernels = Llvm::V22.kernels(&object);
    let size = |part: &str| {
        kernels.iter().filter(|k| k.symbol.contains(part)).map(|k| k.size).sum::<u64>()
    };
    let family = row(&report["families"], "horner");
    assert_eq!(
        (number(&family["kernels"]), number(&family["stored_bytes"])),
        (4, 2 * size("horner"))
    );
    let twins = row(&report["duplicates"], "first");
    assert_eq!([&twins["copies"], &twins["symbols"]], [4, 2]);
    assert_eq!(sum(&report["duplicates"], "stored_bytes"), size("horner") + 3 * size("twin"));
}

#[test]
fn a_library_s_targets_and_host_code_are_told_apart() {
    let report = measure(&library());
    let target = row(&report["targets"], "gfx1030");
    assert_eq!([&target["objects"], &target["kernels"]], [2, 5]);
    assert_eq!(saving(&report, "gfx1030"), number(&target["stored_bytes"]));
    let host = number(&row(&report["targets"], "host code and other data")["stored_bytes"]);
    let outside = length(library()) - length(Llvm::V19.fat_binary(&library()));
    assert!((outside..outside + 2 * 4096).contains(&host), "bundles are padded to a page");
}

#[test]
fn a_wheel_adds_up_both_stored_and_inflated() {
    let wheel = measure(&Wheel::JaxPlugin.file());
    let folder = Wheel::JaxPlugin.unpacked();
    let sizes = stdout(Command::new("find").arg(&folder).args(["-type", "f", "-printf", "%s\\n"]));
    let unpacked = nexus!["size", folder, "--json", "--quick"].exits(0).json();
    check_totals(&unpacked, sizes.lines().map(|size| size.parse::<u64>().unwrap()).sum());
    assert_eq!(wheel["gpu_code"], unpacked["gpu_code"], "compressed bundles shrink no further");
    let [zipped, plain] =
        [&wheel, &unpacked].map(|report| number(&report["total"]["inflated_bytes"]));
    assert!((plain..plain + 16_384).contains(&zipped), "only the zip file's own tables are more");
    assert_eq!(sum(&wheel["objects"], "kernels"), 27 * 27);
}

#[test]
fn the_savings_are_what_pack_then_saves() {
    let scratch = Scratch::new();
    let bundle = module(&["gfx1030", "gfx1100"]).bundle();
    let report = measure(&bundle);
    let before = number(&report["gpu_code"]["stored_bytes"]);
    let compressed = scratch.pack("fast", &bundle, &["--level=fast"]);
    assert_eq!(saving(&report, "compress"), before - length(compressed));
    let both = scratch.pack("both", &bundle, &["--level=fast", "--line-tables-only"]);
    assert_eq!(saving(&report, "compress_and_line_tables_only"), before - length(&both));
    let downgraded = number(&measure(&both)["gpu_code"]["inflated_bytes"]);
    assert_eq!(saving(&report, "line_tables_only"), before - downgraded);
}

#[test]
fn dropping_a_target_from_a_compressed_bundle_saves_only_what_it_does_not_share() {
    let scratch = Scratch::new();
    let pack = |name, targets| scratch.pack(name, &rocrand(), &["--level=fast", "-t", targets]);
    let (all, fewer) = (pack("all", "gfx906,gfx908,gfx1030"), pack("fewer", "gfx906,gfx1030"));
    let (estimate, truth) = (saving(&measure(&all), "gfx908:xnack-"), length(&all) - length(fewer));
    assert!(truth * 3 < length(all) / 3, "its share would be far too high");
    assert!((truth / 2..truth * 2).contains(&estimate), "{estimate} for {truth}");
}

#[test]
fn what_cannot_be_read_still_has_a_row() {
    let scratch = Scratch::new();
    let object = read(module(&["gfx90a"]).code_object());
    let cut = scratch.write("cut.co", &object[..1000]);
    let report = nexus!["size", cut, "--json"].exits(2).says(&["cut.co", "truncated"]).json();
    check_totals(&report, 1000);
    assert_eq!(row(&report["sections"], "unknown")["stored_bytes"], 1000);
}

#[test]
fn the_terminal_sums_up_the_lines_past_the_top() {
    let text = nexus!["size", library(), "--top", "1"].text();
    for part in [
        "10 kernels in 4 code objects",
        "By target",
        "horner",
        "3 more",
        "2 copies, 2 names",
        "dropping",
    ] {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
}
