//! `nexus explain`.

use std::path::PathBuf;
use std::process::ExitCode;

use nexus::records::ExplanationRecord;
use nexus::{Body, Detail, Listing};

use super::{annotated, screen};
use crate::args::{Pick, Scope, SourceArgs};
use crate::json;
use crate::outcome::Outcome;
use crate::printer::Printer;
use crate::terminal;

/// Explain a kernel's occupancy, spills, loops and register pressure
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nexus explain app.nexus gemm                    Why only two waves, and which line spills?
  nexus explain app.nexus gemm --annotate         Live registers and loops beside each instruction
  nexus explain libfoo.so --all --findings        One line for each finding in a library
  nexus explain ./app gemm --dot | dot -Tsvg -o gemm.svg")]
pub struct Explain {
    /// A capture, any file that holds GPU code, or a folder of such files
    input: PathBuf,
    #[command(flatten)]
    pick: Pick,
    /// Every loop, line and site, not only those that fit one screen
    #[arg(short, long, group = "form")]
    long: bool,
    /// Only the findings, one to a line, as a compiler prints warnings
    #[arg(long, group = "form")]
    findings: bool,
    /// The assembly, with its blocks, loops and live registers
    #[arg(long, group = "form")]
    annotate: bool,
    /// The control-flow graph, for Graphviz
    #[arg(long, group = "form")]
    dot: bool,
    /// Print JSON
    #[arg(long, group = "form")]
    json: bool,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    sources: SourceArgs,
}

impl Explain {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let input = self.scope.open(&self.input, &self.sources)?;
        let kernels = self.pick.kernels(&input, &self.scope)?;
        let render = |listing: Listing| self.render(&listing);
        let mut outcome = Outcome::default();
        let gap = if self.findings { "" } else { "\n" };
        let mut printer = Printer::begin(terminal::stdout(), &input, self.json, gap)?;
        input.for_each_listing(&kernels, Detail::Source, render, |_, rendered| {
            printer.kernel(outcome.keep(rendered.flatten()))
        })?;
        printer.end()?;
        Ok(outcome.finish(&input, !kernels.is_empty()))
    }

    fn render(&self, listing: &Listing) -> nexus::Result<Vec<u8>> {
        if self.dot {
            return Ok(listing.bodies().iter().map(Body::to_dot).collect::<String>().into());
        }
        let (kernel, explanation) = (listing.kernel(), listing.explain()?);
        if self.json {
            return Ok(json::to_bytes(&ExplanationRecord::new(kernel, &explanation)));
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        _ = if self.findings {
            screen::write_warnings(&mut text, kernel, &explanation)
        } else if self.annotate {
            annotated::write(&mut text, listing, &explanation)
        } else {
            screen::write(&mut text, listing, &explanation, self.long)
        };
        Ok(text.into())
    }
}
