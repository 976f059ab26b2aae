//! Every kind of queue and load, and other tools beside the agent.

use std::fs;
use std::process::Command;

use nexus_testkit::{Build, Runtime};

use crate::common::Ask;
use crate::stage::{Stage, agent, app, check_entry, fixture, tuned};

pub fn raw_program(runtime: Runtime) -> std::path::PathBuf {
    Build::hsa(runtime, fixture("raw.c")).program()
}

fn raw(stage: &Stage, runtime: Runtime, options: &str, scenario: &str) -> Command {
    let mut command = stage.run(options, raw_program(runtime), scenario);
    command.arg(tuned(runtime, 3).code_object());
    command
}

/// Checks a scenario's count on each runtime, with and without timing.
fn check_raw(scenario: &str, count: u32) {
    for runtime in Runtime::available() {
        for options in ["", "--timing"] {
            let stage = Stage::new();
            raw(&stage, runtime, options, scenario).exits(0);
            assert_eq!(stage.counts(), format!("tuned={count}"), "{runtime:?} {options}");
        }
    }
}

#[test]
fn a_cooperative_queue_is_created_shared_destroyed_and_created_again() {
    check_raw("cooperative", 9);
}

#[test]
fn batches_of_packets_wrap_the_ring() {
    check_raw("batches", 820);
}

#[test]
fn a_full_ring_holds_the_program_back() {
    check_raw("flood", 6277);
    for runtime in Runtime::available() {
        let stage = Stage::new();
        stage.run("", app(runtime), "stalled 20000").exits(0);
        assert_eq!(stage.counts(), "_Z8activatePf=1 plain_c=20000");
    }
}

#[test]
fn a_queue_is_destroyed_with_work_on_it() {
    check_raw("destroyed_in_use", 600);
}

#[test]
fn the_runtime_is_shut_down_and_started_again() {
    check_raw("restart", 5);
}

#[test]
fn priorities_masks_and_cooperative_launches_are_traced() {
    for runtime in Runtime::available() {
        let stage = Stage::new();
        stage.run("", app(runtime), "special_queues").exits(0);
        assert_eq!(stage.counts(), "_Z5scaleIfEvPT_=1 _Z8activatePf=2 plain_c=1");
    }
}

#[test]
fn a_code_object_of_200_megabytes_is_kept_after_its_file_is_gone() {
    for runtime in Runtime::available() {
        let (stage, object) = (Stage::new(), tuned(runtime, 3).code_object());
        fs::File::create(stage.path("padding")).unwrap().set_len(200_000_000).unwrap();
        let mut pad = nexus_testkit::Llvm::V22.tool("llvm-objcopy");
        pad.arg("--add-section=.padding=padding").arg(&object).arg("a large.co");
        nexus_testkit::run(pad.current_dir(stage.path("")));
        stage.run("", raw_program(runtime), "deleted").arg("a large.co").exits(0);
        assert_eq!(stage.counts(), "tuned=1");
        check_entry(&stage.result()["kernels"]["tuned.kd"], &object);
        let [stored] = &stage.files("out.nexus", "co")[..] else { panic!() };
        assert!(
            stored.metadata().unwrap().len() < 1_000_000
                && stage.files("out.nexus", "elf").is_empty()
        );
    }
}

#[test]
fn another_tool_works_before_or_after_the_agent() {
    let counter = Build::c(fixture("counter.c")).shared_library().display().to_string();
    for runtime in Runtime::available() {
        let stage = Stage::new();
        let mut after = stage.direct(app(runtime), "loop 70");
        after.env("HSA_TOOLS_LIB", format!("{} {counter} {0}", agent()));
        let mut before = stage.run("", app(runtime), "loop 70");
        before.env("HSA_TOOLS_LIB", &counter);
        for mut command in [after, before] {
            stage.forget_log();
            let answer = command.exits(0);
            assert_eq!(stage.counts(), "plain_c=70");
            answer.says(&[&format!("counted {}\n", stage.log.counts().values().sum::<u64>())]);
        }
    }
}

#[test]
fn kernels_loaded_with_no_queue_seen_are_reported() {
    for runtime in Runtime::available() {
        let stage = Stage::new();
        let mut direct = stage.direct(raw_program(runtime), "no_queue");
        direct.arg(tuned(runtime, 3).code_object());
        for mut command in [raw(&stage, runtime, "", "no_queue"), direct] {
            command.exits(0).says(&["kernels were loaded but no queue was seen"]);
            assert_eq!(stage.result()["incomplete"], true);
        }
    }
}
