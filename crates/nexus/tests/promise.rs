//! A program against the documented API. A change that needs an edit here breaks users' programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use nexus::analysis::{Class, FindingKind};
use nexus::capture::ExportFormat;
use nexus::diff::{AssemblyOptions, Change, Diff, Gate, Metric, Status, Verdict};
use nexus::{
    Detail, ErrorKind, Format, Input, InstructionFilter, Kernel, Options, Selection, SortKey,
    SourceStatus,
};
use nexus_testkit::{Build, Llvm, run, source};
use regex::Regex;

const KERNELS: &str = "\
__global__ void gather(float *out, const int *at, int n) {
  float table[SLOTS];
  for (int i = 0; i < n; i++) table[i % SLOTS] = out[i];
  out[0] = table[at[0] % SLOTS];
}
extern \"C\" __global__ void clear(float *out) { out[0] = 0; }
";

fn built(slots: u32) -> PathBuf {
    let build = Build::device(Llvm::V19, source("promise.hip", KERNELS));
    build.targets(["gfx90a", "gfx1030"]).flags(["-g", &format!("-DSLOTS={slots}")]).bundle()
}

fn on_gfx90a() -> Selection {
    Selection::all().target("gfx90a".parse().unwrap())
}

fn gather(input: &Input) -> Kernel {
    input.kernels(&on_gfx90a().named("gather")).remove(0)
}

#[test]
fn inputs_objects_and_kernels() -> nexus::Result<()> {
    let input = Input::open_with(built(1), &Options::from_env())?;
    assert_eq!(input.targets().len(), 2);
    let [object] = &input.objects(&on_gfx90a())[..] else { panic!("one object for a target") };
    assert_eq!((object.format()?, object.target().processor()), (Format::CodeObject, "gfx90a"));
    assert_eq!(object.data()?.as_ref().len() as u64, object.size());
    assert_eq!(object.metadata()?.kernels().len(), 2);

    let mut kernels = input.kernels(&Selection::all().object(object.id()));
    SortKey::Name.sort(&mut kernels);
    let names: Vec<&str> = kernels.iter().map(Kernel::name).collect();
    assert_eq!(names, ["clear", "gather(float*, int const*, int)"]);
    let kernel = &kernels[1];
    assert!(Arc::ptr_eq(kernel.object(), object) && kernel.launches().is_none());
    assert_eq!(nexus::demangle(kernel.symbol()).as_deref(), Some(kernel.name()));
    assert_eq!(kernel.descriptor()?.wavefront_size, 64);
    assert_eq!(kernel.resources()?.occupancy, kernel.occupancy().map(|found| found.waves));
    assert_eq!(kernel.arguments()?[2].name.as_deref(), Some("n"));
    assert_eq!(kernel.definition()?.map(|definition| definition.first_line), Some(1));

    let folder = tempfile::tempdir().unwrap();
    let extracted = input.extract(&on_gfx90a(), folder.path())?;
    assert_eq!(std::fs::read(&extracted[0].path).unwrap(), object.data()?.as_ref());
    assert!(input.problems().is_empty());
    assert_eq!(input.as_capture().err().map(|error| error.kind()), Some(ErrorKind::Usage));
    Ok(())
}

#[test]
fn listings_and_explanations() -> nexus::Result<()> {
    let input = Input::open(built(300))?;
    let kernel = gather(&input);
    let listing = kernel.listing(Detail::Source)?;
    let body = listing.body();
    assert_eq!(body.instructions().map(|at| at.bytes().len() as u64).sum::<u64>(), body.size());
    assert_eq!(body.by_line().iter().map(|at| at.instructions.len()).sum::<usize>(), body.len());
    assert_eq!(listing.sources()[0].status(), SourceStatus::Verified);

    let filter = InstructionFilter::default().pattern(Regex::new("^global_store").unwrap());
    let store = listing.matches(&filter.line("promise.hip:4")?).next().map(|found| {
        let frame = found.instruction.user_frame();
        (found.instruction.class(), frame.and_then(|frame| frame.text()).map(str::to_owned))
    });
    assert_eq!(store, Some((Class::Global, KERNELS.lines().nth(3).map(str::to_owned))));

    let explanation = listing.explain()?;
    assert_eq!(explanation.findings[0].kind, FindingKind::Scratch);
    assert_eq!(explanation.own.loops.len(), body.control_flow().loops.len());
    let classified = Class::ALL.iter().map(|&class| explanation.own.mix.count(class));
    assert_eq!(classified.sum::<u32>() as usize, body.len());

    let mut lengths = Vec::new();
    let measure = |listing: nexus::Listing| listing.body().len();
    input.for_each_listing(&[kernel], Detail::Assembly, measure, |_, length| {
        length.map(|length| lengths.push(length))
    })?;
    assert_eq!(lengths, [body.len()]);
    Ok(())
}

#[test]
fn diffs_and_gates() -> nexus::Result<()> {
    let (old, new) = (Input::open(built(1))?, Input::open(built(300))?);
    let diff = Diff::new(&old, &old.kernels(&on_gfx90a()), &new, &new.kernels(&on_gfx90a()));
    assert_eq!((diff.summary.changed, diff.summary.unchanged), (1, 1));
    let judgement = "scratch".parse::<Gate>()?.judge(&diff);
    assert_eq!(judgement.verdict, Verdict::Worse);
    assert_eq!(judgement.objections[0].metric, Some(Metric::Scratch));

    let worse = &diff.kernels[judgement.objections[0].kernel.unwrap()];
    assert_eq!(
        (worse.status, worse.latest().kernel.name()),
        (Status::Changed, gather(&new).name())
    );
    let options = AssemblyOptions::default().ignoring_registers(true).with_context(0);
    let assembly = worse.assembly(options).unwrap()?;
    assert!(
        assembly.hunks.iter().flat_map(|hunk| &hunk.lines).any(|at| at.change == Change::Added)
    );
    Ok(())
}

#[test]
fn captures() -> nexus::Result<()> {
    let stored = "../nexus-cli/tests/tracing/version-1.nexus";
    let (stored, folder) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join(stored), tempfile::tempdir().unwrap());
    run(Command::new("cp").arg("-r").arg(stored).arg(folder.path().join("copy")));
    let input = Input::open(folder.path().join("copy"))?;
    let capture = input.as_capture()?;
    assert!(capture.simulated && !capture.incomplete);
    let kernels = input.kernels(&Selection::all());
    let dispatches: u64 = kernels.iter().filter_map(Kernel::launches).map(|l| l.dispatches).sum();
    let mut table = Vec::new();
    input.export_to(ExportFormat::Csv, &mut table).unwrap();
    assert!(dispatches > 0);
    assert_eq!(String::from_utf8(table).unwrap().lines().count() as u64, dispatches + 1);
    Ok(())
}
