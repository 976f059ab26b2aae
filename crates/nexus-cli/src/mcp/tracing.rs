//! The two tools of AMD's server. Their answers have its fields, and the capture for later calls.

use std::collections::HashSet;
use std::io::BufReader;

use anyhow::{Context, bail, ensure};
use nexus::Input;
use nexus::capture::ExportFormat;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::page::{Paging, with};
use super::runner::{Launch, Ran, Runner};

/// As many as AMD's server gives.
const MOST_INSTRUCTIONS: usize = 100;
const MOST_DETAILED_LOG: u8 = 4;

/// Run a command, and list the GPU kernels that it launched. Give the answer's `capture` to the
/// other tools to look further without running it again.
#[derive(Deserialize, JsonSchema)]
pub struct ListKernels {
    #[serde(flatten)]
    launch: Launch,
}

impl ListKernels {
    pub async fn answer(self, runner: &Runner) -> anyhow::Result<Value> {
        let ran = runner.run(self.launch, 0).await?;
        let details = |row: &mut Value, kernel: &Entry| {
            row["has_source"] = kernel.hip.iter().any(|line| !line.is_empty()).into();
            row["has_assembly"] = (!kernel.assembly.is_empty()).into();
        };
        spawn_blocking(move || answer(ran, details)).await?
    }
}

/// Run a command, and return the source lines and the start of the assembly of each GPU kernel
/// that it launched. Give the answer's `capture` to `show` for the rest.
#[derive(Deserialize, JsonSchema)]
pub struct ExtractKernelCode {
    #[serde(flatten)]
    launch: Launch,
    /// How much the tracer logs on the command's stderr, from 0 to 4; by default 1.
    log_level: Option<u8>,
    /// Include each kernel's first 100 instructions.
    #[serde(default)]
    include_assembly: bool,
}

impl ExtractKernelCode {
    pub async fn answer(self, runner: &Runner) -> anyhow::Result<Value> {
        let Self { launch, log_level, include_assembly } = self;
        let log_level = log_level.unwrap_or(1);
        ensure!(log_level <= MOST_DETAILED_LOG, "`log_level` is from 0 to {MOST_DETAILED_LOG}");
        let ran = runner.run(launch, log_level).await?;
        let details = move |row: &mut Value, kernel: &Entry| {
            let count = kernel.assembly.len();
            row["num_instructions"] = count.into();
            *row = with(row.take(), "hip_source", kernel.source_lines());
            if include_assembly {
                *row =
                    with(row.take(), "assembly", &kernel.assembly[..count.min(MOST_INSTRUCTIONS)]);
                *row = with(row.take(), "assembly_truncated", count > MOST_INSTRUCTIONS);
            }
        };
        spawn_blocking(move || answer(ran, details)).await?
    }
}

/// A kernel in the result JSON.
#[derive(Deserialize)]
struct Entry {
    symbol: String,
    target: String,
    dispatches: u64,
    assembly: Vec<String>,
    files: Vec<String>,
    lines: Vec<u32>,
    hip: Vec<String>,
}

impl Entry {
    /// Each line that made an instruction, once, in the order of the assembly.
    fn source_lines(&self) -> Vec<&String> {
        let mut seen = HashSet::new();
        let places = self.files.iter().zip(&self.lines);
        let fresh = self.hip.iter().zip(places).filter(|&(_, place)| seen.insert(place));
        fresh.map(|(text, _)| text).filter(|text| !text.is_empty()).collect()
    }
}

fn answer(ran: Ran, details: impl Fn(&mut Value, &Entry)) -> anyhow::Result<Value> {
    if !ran.capture.exists() {
        bail!("the command was not started: {}", ran.stderr.trim());
    }
    let result = read_result(&ran).with_context(|| {
        format!("no trace was left; the command's stderr ends with: {}", ran.stderr.trim())
    })?;
    let kernels = result["kernels"].as_object().context("the result has no `kernels`")?;
    let mut page = Paging::default().page();
    for (name, entry) in kernels {
        let kernel = Entry::deserialize(entry)?;
        let mut row = json!({
            "name": name,
            // Scripts may read this field of AMD's server, which never has another value.
            "language": "unknown",
            "symbol": kernel.symbol,
            "target": kernel.target,
            "dispatches": kernel.dispatches,
        });
        details(&mut row, &kernel);
        if page.offer(|| row).is_break() {
            break;
        }
    }

    let mut heading =
        json!({"total_kernels": kernels.len(), "capture": ran.capture.to_string_lossy()});
    for remark in ["simulated", "incomplete", "warnings"] {
        heading = with(heading, remark, &result[remark]);
    }
    heading = with(with(heading, "stdout", ran.stdout), "stderr", ran.stderr);
    let mut answer = page.answer(with(heading, "error", ran.failure), "kernels");
    // Another page of this tool would be another run.
    if answer.as_object_mut().and_then(|fields| fields.shift_remove("next_offset")).is_some() {
        answer["more"] = "there are more kernels: give the capture to `list`".into();
    }
    Ok(answer)
}

fn read_result(ran: &Ran) -> anyhow::Result<Value> {
    if !ran.result.exists() {
        // The launcher was killed along with its command.
        Input::open(&ran.capture)?.export(ExportFormat::Json, &ran.result)?;
    }
    Ok(serde_json::from_reader(BufReader::new(std::fs::File::open(&ran.result)?))?)
}
