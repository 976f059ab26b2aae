//! Each level does only the work that is asked of it, and does it once.

use std::fs;
use std::path::PathBuf;
use std::thread;

use nexus::{Detail, Input, Options, Selection};
use nexus_testkit::{Build, Llvm, rocrand, rocsparse, source};

const TARGETS: [&str; 3] = ["gfx1030", "gfx906", "gfx90a"];

fn on(target: &str) -> Selection {
    Selection::all().target(target.parse().unwrap())
}

fn many_kernels(flags: &[&str]) -> PathBuf {
    let kernels = (0..40)
        .map(|n| format!("extern \"C\" __global__ void k{n}(int *p) {{ p[{n}] *= {n}; }}\n"));
    let path = source("many.hip", kernels.collect::<String>());
    Build::device(Llvm::V19, path).targets(TARGETS).flags(flags).bundle()
}

#[test]
fn listing_reads_only_the_selected_symbol_tables() {
    let input = Input::open(rocsparse()).unwrap();
    assert_eq!(input.work(), Default::default());
    assert_eq!(input.kernels(&on("gfx906")).len(), 12_591);
    input.kernels(&on("gfx906"));
    let work = input.work();
    assert_eq!(work.symbol_tables, input.objects(&on("gfx906")).len() as u64);
    assert_eq!(
        [work.metadata_parses, work.dwarf_opens, work.instructions, work.sources_read],
        [0; 4]
    );
}

#[test]
fn one_kernel_costs_one_kernels_disassembly() {
    let input = Input::open(rocrand()).unwrap();
    let kernel = &input.kernels(&on("gfx908"))[7];
    let length = kernel.listing(Detail::Assembly).unwrap().body().len() as u64;
    let work = input.work();
    assert_eq!((work.instructions, work.dwarf_opens, work.metadata_parses), (length, 0, 0));
    assert!((1..=length).contains(&work.encodings_decoded));

    kernel.listing(Detail::Source).unwrap();
    kernel.listing(Detail::Source).unwrap();
    let again = input.work();
    assert_eq!(
        (again.encodings_decoded, again.dwarf_opens, again.sources_read),
        (work.encodings_decoded, 1, 0)
    );
}

#[test]
fn metadata_is_parsed_once_however_many_threads_ask() {
    let input = Input::open(rocrand()).unwrap();
    let kernels = input.kernels(&on("gfx908"));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                assert!(kernels.iter().all(|kernel| kernel.resources().unwrap().sgprs > 0))
            });
        }
    });
    assert_eq!(input.work().metadata_parses, 1);
}

#[test]
fn a_compressed_bundle_is_inflated_once_and_only_as_far_as_needed() {
    let path = many_kernels(&["--offload-compress"]);
    let whole = u64::from(u32::from_le_bytes(fs::read(&path).unwrap()[12..16].try_into().unwrap()));

    let input = Input::open(&path).unwrap();
    assert_eq!((input.targets().len(), input.work().bytes_inflated), (3, 0));
    let first = input.kernels(&on(TARGETS[0]));
    first[0].listing(Detail::Source).unwrap();
    assert!((whole / 4..whole / 2).contains(&input.work().bytes_inflated));

    let input = Input::open(&path).unwrap();
    let kernels = input.kernels(&Selection::all());
    input.for_each_listing(&kernels, Detail::Source, drop, |_, listed| listed).unwrap();
    assert_eq!((kernels.len(), input.work().bytes_inflated), (120, whole));
}

#[test]
fn entries_of_a_compressed_bundle_can_be_read_in_any_order() {
    let bytes = |flags: &[&str], order: [usize; 3]| {
        let objects = Input::open(many_kernels(flags)).unwrap().objects(&Selection::all());
        order.map(|index| {
            objects[index].kernels().unwrap()[0]
                .listing(Detail::Assembly)
                .unwrap()
                .body()
                .get(0)
                .unwrap()
                .bytes()
                .to_vec()
        })
    };
    for order in [[2, 1, 0], [1, 0, 2], [0, 2, 1]] {
        assert_eq!(bytes(&["--offload-compress"], order), bytes(&[], order));
    }
}

#[test]
fn each_folder_is_walked_once_and_each_source_read_once() {
    let bundle = many_kernels(&["-fdebug-prefix-map=/=/gone/"]);
    let original =
        Input::open(many_kernels(&[])).unwrap().kernels(&Selection::all())[0].definition();
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("deep")).unwrap();
    fs::copy(original.unwrap().unwrap().source.path(), folder.path().join("deep/many.hip"))
        .unwrap();

    let mut options = Options::default();
    options.search = ["*", "deep/*", "*"].map(|pattern| folder.path().join(pattern)).into();
    let input = Input::open_with(bundle, &options).unwrap();
    let has_text = |listing: nexus::Listing| {
        listing.body().instructions().any(|i| i.user_frame().is_some_and(|f| f.text().is_some()))
    };
    let check = |_: &_, found: nexus::Result<bool>| found.map(|found| assert!(found));
    input
        .for_each_listing(&input.kernels(&Selection::all()), Detail::Source, has_text, check)
        .unwrap();
    assert_eq!((input.work().folders_walked, input.work().sources_read), (1, 1));
}
