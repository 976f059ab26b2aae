//! The JSON form of kernels and listings, which every front end shares.
//!
//! A document is `{"schema": 1, "kernels": [...]}`. Fields are added, but never renamed or removed.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::analysis::ControlFlow;
use crate::capture::Launches;
use crate::{
    Argument, Body, CodeObject, Coverage, Definition, Descriptor, Format, Frame, Instruction,
    InstructionFilter, Kernel, Listing, Resources, Result, SourceFile, SourceStatus, Target,
};

/// The value of a document's `schema` field.
pub const SCHEMA: u32 = 1;

/// The fields that every kernel has, and those that a capture adds.
#[derive(Serialize)]
pub struct KernelRecord<'a> {
    name: &'a str,
    symbol: &'a str,
    target: &'a Target,
    object: &'a str,
    address: u64,
    size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<Format>,
    #[serde(flatten)]
    launches: Option<&'a Launches>,
    #[serde(flatten)]
    resources: Option<Resources>,
}

impl<'a> KernelRecord<'a> {
    /// Without resources, so that no metadata is parsed.
    pub fn brief(kernel: &'a Kernel) -> Self {
        Self {
            name: kernel.name(),
            symbol: kernel.symbol(),
            target: kernel.target(),
            object: kernel.object().id(),
            address: kernel.address(),
            size: kernel.size(),
            format: Some(kernel.symbols().format).filter(|&format| format != Format::CodeObject),
            launches: kernel.launches(),
            resources: None,
        }
    }

    /// With registers, memory and occupancy, where the kernel has metadata.
    pub fn long(kernel: &'a Kernel) -> Self {
        Self { resources: kernel.resources().ok(), ..Self::brief(kernel) }
    }
}

/// A code object.
#[derive(Serialize)]
pub struct ObjectRecord<'a> {
    id: &'a str,
    target: &'a Target,
    format: Format,
    container: Format,
    size: u64,
    kernels: usize,
    origin: String,
}

impl<'a> ObjectRecord<'a> {
    /// Reads the object's symbols.
    pub fn new(object: &'a CodeObject) -> Result<Self> {
        let symbols = object.symbols()?;
        Ok(Self {
            id: object.id(),
            target: &symbols.target,
            format: symbols.format,
            container: object.container(),
            size: object.size(),
            kernels: symbols.kernels.len(),
            origin: object.origin(),
        })
    }
}

/// A kernel with its instructions, sources and device functions.
#[derive(Serialize)]
pub struct ListingRecord<'a> {
    #[serde(flatten)]
    kernel: KernelRecord<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    definition: Option<Definition>,
    instructions: Instructions<'a>,
    #[serde(flatten)]
    flow: Option<ControlFlow>,
    functions: Vec<FunctionRecord<'a>>,
    sources: Vec<QuotedSource>,
    coverage: Coverage,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'a [String],
}

/// A source file, with the text of the lines that frames name.
#[derive(Serialize)]
struct QuotedSource {
    #[serde(flatten)]
    file: Arc<SourceFile>,
    lines: BTreeMap<u32, String>,
}

impl QuotedSource {
    fn all_of(listing: &Listing, filter: &InstructionFilter) -> Vec<Self> {
        let quote = |file| Self { file, lines: BTreeMap::new() };
        let mut sources: Vec<_> = listing.sources().into_iter().map(quote).collect();
        let mut seen = HashSet::default();
        let frames = listing.matches(filter).flat_map(|found| found.instruction.frames());
        for frame in frames.filter(|frame| seen.insert(frame.line_key())) {
            let source = sources.iter_mut().find(|source| source.file.path() == frame.path());
            if let Some((source, text)) = source.zip(frame.text()) {
                source.lines.insert(frame.line(), text.to_owned());
            }
        }
        sources
    }
}

#[derive(Serialize)]
struct FunctionRecord<'a> {
    name: &'a str,
    symbol: &'a str,
    address: u64,
    size: u64,
    instructions: Instructions<'a>,
    #[serde(flatten)]
    flow: Option<ControlFlow>,
}

impl<'a> ListingRecord<'a> {
    /// With the instructions that `filter` takes.
    pub fn new(listing: &'a Listing, filter: &'a InstructionFilter) -> Self {
        let function = |body: &'a Body| FunctionRecord {
            name: body.name(),
            symbol: body.symbol(),
            address: body.address(),
            size: body.size(),
            instructions: Instructions(body, filter),
            flow: None,
        };
        let kernel = listing.kernel();
        Self {
            kernel: KernelRecord::long(kernel),
            definition: listing.body().has_lines().then(|| kernel.definition().ok()?).flatten(),
            instructions: Instructions(listing.body(), filter),
            flow: None,
            functions: listing.bodies()[1..].iter().map(function).collect(),
            sources: QuotedSource::all_of(listing, filter),
            coverage: listing.coverage(),
            notes: listing.notes(),
        }
    }

    /// Adds the `blocks`, `edges` and `loops` of the kernel and of each function.
    #[must_use]
    pub fn with_control_flow(mut self) -> Self {
        self.flow = Some(self.instructions.0.control_flow());
        for function in &mut self.functions {
            function.flow = Some(function.instructions.0.control_flow());
        }
        self
    }
}

/// Everything that is recorded about a kernel besides its code.
#[derive(Serialize)]
#[non_exhaustive]
pub struct MetaRecord<'a> {
    #[serde(flatten)]
    kernel: KernelRecord<'a>,
    /// The file that holds its code object.
    pub origin: String,
    /// Where it is written.
    pub definition: Option<Definition>,
    /// The main file of its translation unit.
    pub unit: Option<String>,
    /// Its arguments.
    pub arguments: Vec<Argument>,
    /// Its descriptor; bitcode has none.
    pub descriptor: Option<Descriptor>,
    /// Its whole map in the metadata note.
    pub metadata: Option<Value>,
    /// The rest of the note, which its code object's kernels share.
    pub object_metadata: Option<&'a Map<String, Value>>,
}

impl<'a> MetaRecord<'a> {
    /// Reads the metadata and the debug data. What is damaged goes to the input's problems.
    pub fn new(kernel: &'a Kernel) -> Self {
        let object = kernel.object();
        let compiled = kernel.symbols().format == Format::CodeObject;
        let report = |error| object.context.report(error);
        let common = compiled.then(|| object.metadata().map_err(report).ok()).flatten();
        let own = common.and_then(|common| common.kernel(kernel.symbol()));
        let definition = kernel.definition().map_err(report).ok().flatten();
        let unit = definition.as_ref().and_then(|definition| definition.unit.clone());
        let unit = unit.or_else(|| kernel.translation_unit().ok()?);
        Self {
            kernel: KernelRecord::long(kernel),
            origin: object.origin(),
            definition,
            unit: unit.map(|unit| unit.display().to_string()),
            arguments: own
                .and_then(|_| kernel.arguments().map_err(report).ok())
                .unwrap_or_default(),
            descriptor: compiled.then(|| kernel.descriptor().map_err(report).ok()).flatten(),
            metadata: own.map(|own| own.to_json()),
            object_metadata: common.map(|common| common.common()),
        }
    }
}

struct Instructions<'a>(&'a Body, &'a InstructionFilter);

impl Serialize for Instructions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer
            .collect_seq(self.0.instructions().filter(|&instruction| self.1.accepts(instruction)))
    }
}

impl Serialize for Instruction<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Record<'a> {
            address: u64,
            size: usize,
            text: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            branch_target: Option<u64>,
            frames: Vec<Frame<'a>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            user_frame: Option<usize>,
        }
        let frames: Vec<_> = self.frames().collect();
        let user_frame = self
            .user_frame()
            .and_then(|user| frames.iter().position(|frame| frame.id() == user.id()));
        let (address, size, text) = (self.address(), self.bytes().len(), self.text());
        Record { address, size, text, branch_target: self.branch_target(), frames, user_frame }
            .serialize(serializer)
    }
}

impl Serialize for Frame<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Record<'a> {
            file: Cow<'a, str>,
            line: u32,
            column: u32,
            function: Option<Arc<str>>,
        }
        let (file, function) = (self.path().to_string_lossy(), self.function());
        Record { file, line: self.line(), column: self.column(), function }.serialize(serializer)
    }
}

#[derive(Serialize)]
struct SourceRecord<'a> {
    file: Cow<'a, str>,
    status: SourceStatus,
    checksum: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<&'a str>,
}

impl Serialize for SourceFile {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let (file, status) = (self.path().to_string_lossy(), self.status());
        SourceRecord { file, status, checksum: self.checksum(), warning: self.warning() }
            .serialize(serializer)
    }
}

impl Serialize for Definition {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Record<'a> {
            #[serde(flatten)]
            source: &'a SourceFile,
            first_line: u32,
            last_line: Option<u32>,
            unit: Option<Cow<'a, str>>,
        }
        let unit = self.unit.as_ref().map(|unit| unit.to_string_lossy());
        Record {
            source: &self.source,
            first_line: self.first_line,
            last_line: self.last_line,
            unit,
        }
        .serialize(serializer)
    }
}
