//! What the page reads when a kernel is opened: its listing and its explanation.
//!
//! Instructions and frames are stored as columns, which deflate far better than records do.

use std::collections::HashMap;
use std::sync::Arc;

use nexus::analysis::{
    AgprFile, Approximation, Class, Finding, FindingKind, FunctionAnalysis, LaunchOccupancy,
    Location, Mix, Peak,
};
use nexus::capture::Launches;
use nexus::{Argument, Body, Frame, Listing, SourceFile};
use serde::Serialize;

use super::document::Block;

/// The most characters of a function's name in an inline chain.
const FUNCTION_WIDTH: usize = 100;

/// A kernel's block, and what the index needs to know about it.
pub struct Packed {
    pub block: Block,
    /// The files that the block refers to by number.
    pub files: Vec<Arc<SourceFile>>,
    pub instructions: usize,
    pub findings: Vec<FindingKind>,
}

#[derive(Serialize)]
struct Code<'a> {
    origin: String,
    wave_size: u32,
    agpr_file: Option<AgprFile>,
    launches: Option<&'a Launches>,
    occupancies: &'a [LaunchOccupancy],
    arguments: Vec<Argument>,
    notes: &'a [String],
    findings: Vec<FindingRecord<'a>>,
    /// The kernel, then the functions that it calls.
    functions: Vec<Function<'a>>,
    instructions: Instructions<'a>,
    frames: Frames,
}

/// The number of a file, and a line in it.
type Place = (usize, u32);

#[derive(Serialize)]
struct FindingRecord<'a> {
    kind: FindingKind,
    message: &'a str,
    hint: &'a str,
    sites: Vec<SiteRecord<'a>>,
}

#[derive(Serialize)]
struct SiteRecord<'a> {
    place: Option<Place>,
    /// Whether the line is only that of the instructions' neighbours.
    near: bool,
    depth: u32,
    mnemonics: &'a [String],
    addresses: &'a [u64],
}

#[derive(Serialize)]
struct Function<'a> {
    name: String,
    address: u64,
    length: usize,
    mix: &'a Mix,
    loops: Vec<LoopRecord<'a>>,
    /// Of VGPRs, AGPRs and SGPRs: the count and the address.
    peaks: [Option<(u16, u64)>; 3],
    approximations: &'a [Approximation],
}

#[derive(Serialize)]
struct LoopRecord<'a> {
    address: u64,
    parent: Option<usize>,
    depth: u32,
    place: Option<Place>,
    mix: &'a Mix,
}

/// The instructions of all functions, one function after another.
#[derive(Default, Serialize)]
struct Instructions<'a> {
    text: Vec<&'a str>,
    size: Vec<usize>,
    class: Vec<Class>,
    /// The innermost frame.
    frame: Vec<Option<usize>>,
    /// How many calls out from that one the user's own frame is.
    user_frame: Vec<Option<usize>>,
    /// The innermost loop, among those of the function.
    in_loop: Vec<Option<usize>>,
    vgprs: Vec<u16>,
    agprs: Vec<u16>,
    sgprs: Vec<u16>,
    /// Not a column: the index of each branch, and the address that it goes to.
    branches: Vec<(usize, u64)>,
}

/// Each frame comes after its caller.
#[derive(Default, Serialize)]
struct Frames {
    file: Vec<Option<usize>>,
    line: Vec<u32>,
    column: Vec<u32>,
    function: Vec<Option<usize>>,
    caller: Vec<Option<usize>>,
    /// Not a column: the names that `function` numbers.
    names: Vec<String>,
    #[serde(skip)]
    name_numbers: HashMap<Arc<str>, usize>,
    /// By [`Frame::id`], for the body at hand.
    #[serde(skip)]
    numbers: HashMap<usize, usize>,
}

struct Files(Vec<Arc<SourceFile>>);

impl Packed {
    pub fn new(listing: &Listing) -> nexus::Result<Self> {
        let (kernel, explanation) = (listing.kernel(), listing.explain()?);
        let files = Files(listing.sources());
        let mut code = Code {
            origin: kernel.object().origin(),
            wave_size: explanation.wave_size,
            agpr_file: explanation.agpr_file,
            launches: kernel.launches(),
            occupancies: &explanation.occupancies,
            // The explanation has a note if there is no metadata.
            arguments: kernel.arguments().unwrap_or_default(),
            notes: &explanation.notes,
            findings: explanation.findings.iter().map(|found| finding(found, &files)).collect(),
            functions: Vec::new(),
            instructions: Instructions::default(),
            frames: Frames::default(),
        };
        let analyses = [&explanation.own].into_iter().chain(&explanation.functions);
        for (body, analysis) in listing.bodies().iter().zip(analyses) {
            code.functions.push(function(body, analysis, &files));
            code.frames.numbers.clear();
            code.instructions.add(body, analysis, |frame| code.frames.number(frame, &files));
        }
        Ok(Self {
            block: Block::new(&code),
            files: files.0,
            instructions: code.instructions.text.len(),
            findings: explanation.findings.iter().map(|finding| finding.kind).collect(),
        })
    }
}

fn finding<'a>(finding: &'a Finding, files: &Files) -> FindingRecord<'a> {
    let sites = finding.sites.iter().map(|site| SiteRecord {
        place: files.place(&site.location),
        near: site.inferred == site.addresses.len(),
        depth: site.depth,
        mnemonics: &site.mnemonics,
        addresses: &site.addresses,
    });
    FindingRecord {
        kind: finding.kind,
        message: &finding.message,
        hint: finding.hint,
        sites: sites.collect(),
    }
}

fn function<'a>(body: &Body, analysis: &'a FunctionAnalysis, files: &Files) -> Function<'a> {
    let loops = analysis.loops.iter().map(|found| LoopRecord {
        address: found.address,
        parent: found.nest.parent,
        depth: found.nest.depth,
        place: files.place(&found.location),
        mix: &found.mix,
    });
    let peak = |peak: &Option<Peak>| peak.as_ref().map(|peak| (peak.count, peak.address));
    Function {
        name: nexus::shorten(body.name(), FUNCTION_WIDTH).into_owned(),
        address: body.address(),
        length: body.len(),
        mix: &analysis.mix,
        loops: loops.collect(),
        peaks: [&analysis.peak.vgprs, &analysis.peak.agprs, &analysis.peak.sgprs].map(peak),
        approximations: &analysis.approximations,
    }
}

impl<'a> Instructions<'a> {
    fn add(
        &mut self,
        body: &'a Body,
        analysis: &FunctionAnalysis,
        mut number: impl FnMut(Frame) -> usize,
    ) {
        for instruction in body.instructions() {
            self.branches.extend(instruction.branch_target().map(|to| (self.text.len(), to)));
            self.text.push(instruction.text());
            self.size.push(instruction.bytes().len());
            self.frame.push(instruction.frames().next().map(&mut number));
            let steps_to = |user: Frame| instruction.frames().position(|at| at.id() == user.id());
            self.user_frame.push(instruction.user_frame().and_then(steps_to));
        }
        for block in &analysis.blocks {
            self.in_loop.extend(block.instructions.clone().map(|_| block.innermost_loop));
        }
        self.class.extend(&analysis.classes);
        self.vgprs.extend(analysis.live.iter().map(|live| live.vgprs));
        self.agprs.extend(analysis.live.iter().map(|live| live.agprs));
        self.sgprs.extend(analysis.live.iter().map(|live| live.sgprs));
    }
}

impl Frames {
    fn number(&mut self, innermost: Frame, files: &Files) -> usize {
        let chain = std::iter::successors(Some(innermost), |frame| frame.caller());
        let new: Vec<_> = chain.take_while(|at| !self.numbers.contains_key(&at.id())).collect();
        for frame in new.into_iter().rev() {
            let function = frame.function().map(|name| {
                *self.name_numbers.entry(name).or_insert_with_key(|name| {
                    self.names.push(nexus::shorten(name, FUNCTION_WIDTH).into_owned());
                    self.names.len() - 1
                })
            });
            self.numbers.insert(frame.id(), self.line.len());
            self.file.push(frame.source().and_then(|source| files.number(source)));
            self.line.push(frame.line());
            self.column.push(frame.column());
            self.function.push(function);
            self.caller.push(frame.caller().map(|caller| self.numbers[&caller.id()]));
        }
        self.numbers[&innermost.id()]
    }
}

impl Files {
    fn number(&self, source: &Arc<SourceFile>) -> Option<usize> {
        let is_like = |file: &Arc<SourceFile>| {
            file.status() == source.status() && file.path().as_os_str() == source.path().as_os_str()
        };
        self.0.iter().position(is_like)
    }

    fn place(&self, location: &Option<Location>) -> Option<Place> {
        let location = location.as_ref()?;
        Some((self.number(&location.source)?, location.line))
    }
}
