//! A listing as text. This runs for millions of instructions, so their lines are made by hand.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use anstyle::Style;
use nexus::{Body, Frame, Instruction, InstructionFilter, Labels, Listing};

use super::heading;
use crate::terminal::{self, escape, paint, style};

/// The most characters of a source line that are shown.
const SOURCE_WIDTH: usize = 240;
/// The most lines without instructions that `--by-line` shows between two that have some.
const CONTEXT_LINES: u32 = 6;
const TEXT_WIDTH: usize = 58;
const NO_LINE: &str = "(no source line)";

/// How a listing is laid out.
#[derive(clap::Args)]
#[command(next_help_heading = "Layout")]
pub struct Layout {
    /// In the order of the source: each line, then the instructions that it made
    #[arg(long)]
    by_line: bool,
    /// Show each instruction's whole chain of inlined calls
    #[arg(short, long)]
    inline: bool,
    /// Show each instruction's encoding
    #[arg(long)]
    encoding: bool,
    /// Do not shorten long names
    #[arg(long)]
    full_names: bool,
}

pub fn render(listing: &Listing, layout: &Layout, filter: &InstructionFilter) -> Vec<u8> {
    let per_instruction = if listing.body().has_lines() { 96 } else { 56 };
    let mut out = Vec::with_capacity(1024 + listing.body().len() * per_instruction);
    _ = heading::write(&mut out, listing, layout.full_names);
    let sources = listing.sources();
    let paths: Vec<_> = sources.iter().map(|source| source.path()).collect();
    for (index, body) in listing.bodies().iter().enumerate() {
        if !body.instructions().any(|instruction| filter.accepts(instruction)) {
            continue;
        }
        let mut page = Page::new(&mut out, body, layout, &paths);
        page.out.push(b'\n');
        if index > 0 {
            let name = page.name(body.name()).into_owned();
            _ = writeln!(
                page.out,
                "{} {}",
                paint(style::HEADING, name),
                paint(style::FAINT, "(called function)")
            );
        }
        if layout.by_line && body.has_lines() {
            page.in_source_order(filter);
        } else {
            page.in_address_order(filter);
        }
    }
    out
}

/// The text of one body, while it is being made.
struct Page<'a> {
    out: &'a mut Vec<u8>,
    body: &'a Body,
    layout: &'a Layout,
    /// The listing's files, to tell apart two that have one name.
    paths: &'a [&'a Path],
    labels: Labels,
    address_digits: usize,
    coloured: bool,
    /// Where in `out` each frame's line was first written, since most are written many times.
    written: Vec<std::ops::Range<usize>>,
}

impl<'a> Page<'a> {
    fn new(
        out: &'a mut Vec<u8>,
        body: &'a Body,
        layout: &'a Layout,
        paths: &'a [&'a Path],
    ) -> Self {
        let last = body.address().saturating_add(body.size()).max(0xfff);
        let (labels, address_digits) = (body.labels(), last.ilog(16) as usize + 1);
        Self {
            out,
            body,
            layout,
            paths,
            labels,
            address_digits,
            coloured: style::on_stdout(),
            written: Vec::new(),
        }
    }

    fn in_address_order(&mut self, filter: &InstructionFilter) {
        let mut next_label = 0;
        let mut current = None;
        for instruction in self.body.instructions() {
            let labelled = self.labels.addresses().get(next_label) == Some(&instruction.address());
            next_label += usize::from(labelled);
            if !filter.accepts(instruction) {
                continue;
            }
            if labelled {
                self.label(next_label - 1);
                self.out.extend_from_slice(b":\n");
            }
            if self.body.has_lines() {
                let key = Some(self.group_of(instruction));
                if std::mem::replace(&mut current, key) != key {
                    self.source_above(instruction);
                }
            }
            self.instruction(instruction);
        }
    }

    fn in_source_order(&mut self, filter: &InstructionFilter) {
        let mut previous: Option<Frame> = None;
        for mut group in self.body.by_line() {
            group.instructions.retain(|&instruction| filter.accepts(instruction));
            if group.instructions.is_empty() {
                continue;
            }
            match group.frame {
                Some(frame) => self.source_up_to(frame, previous.replace(frame)),
                None => _ = writeln!(self.out, "{}", paint(style::PLACE, NO_LINE)),
            }
            let mut current = None;
            for instruction in group.instructions {
                let key = Some(self.group_of(instruction));
                if self.layout.inline && std::mem::replace(&mut current, key) != key {
                    self.source_above(instruction);
                }
                self.out.extend_from_slice(b"      ");
                self.instruction(instruction);
            }
        }
    }

    /// What instructions that stand under the same source lines have in common.
    #[inline]
    fn group_of(&self, instruction: Instruction) -> Option<u64> {
        match self.layout.inline {
            true => instruction.frames().next().map(|frame| frame.id() as u64),
            false => instruction.user_frame().map(Frame::line_key),
        }
    }

    fn source_above(&mut self, instruction: Instruction) {
        let chain: Vec<_> =
            if self.layout.inline { instruction.frames().collect() } else { Vec::new() };
        for (depth, &frame) in chain.iter().rev().enumerate() {
            self.frame(frame, Some(depth));
        }
        match instruction.user_frame() {
            _ if !chain.is_empty() => {}
            Some(frame) => self.frame(frame, None),
            None => _ = writeln!(self.out, "; {}", paint(style::PLACE, NO_LINE)),
        }
    }

    /// Writes a frame's line; as a link of a chain, with its column and function.
    fn frame(&mut self, frame: Frame, depth: Option<usize>) {
        if let Some(earlier) = self.written.get(frame.id()).filter(|range| !range.is_empty()) {
            return self.out.extend_from_within(earlier.clone());
        }
        let start = self.out.len();
        let mut place = file_label(frame.path(), self.paths).into_owned();
        place.push(':');
        place.push_str(itoa::Buffer::new().format(frame.line()));
        if let Some(depth) = depth {
            let function = frame.function().map(|name| format!(" in {}", self.name(&name)));
            place = format!(
                "{:1$}{place}:{2}{3}",
                "",
                2 * depth,
                frame.column(),
                function.unwrap_or_default()
            );
        }
        self.out.extend_from_slice(b"; ");
        self.styled(style::PLACE, &escape(&place));
        if let Some(text) = frame.text().map(str::trim).filter(|text| !text.is_empty()) {
            self.out.extend_from_slice(b"  ");
            self.styled(style::SOURCE, &escape(&clipped(text)));
        }
        self.out.push(b'\n');
        self.written.resize(self.written.len().max(frame.id() + 1), 0..0);
        self.written[frame.id()] = start..self.out.len();
    }

    /// Writes the source from after the `previous` line that had instructions to that of `frame`.
    fn source_up_to(&mut self, frame: Frame, previous: Option<Frame>) {
        let first = match previous.filter(|previous| previous.path() == frame.path()) {
            Some(previous)
                if frame.line() - previous.line() <= CONTEXT_LINES && frame.text().is_some() =>
            {
                previous.line() + 1
            }
            Some(_) => frame.line(),
            None => {
                _ = writeln!(self.out, "{}", paint(style::PLACE, frame.path().to_string_lossy()));
                frame.line()
            }
        };
        for number in first..=frame.line() {
            let text = frame.source().and_then(|source| source.line(number)).unwrap_or_default();
            let (number, text) = (
                paint(style::PLACE, number.to_string()),
                paint(style::SOURCE, clipped(text.trim_end())),
            );
            _ = writeln!(self.out, "{number:>5} | {text}");
        }
    }

    #[inline]
    fn instruction(&mut self, instruction: Instruction) {
        self.address(instruction.address());
        let start = self.out.len();
        let text = instruction.text();
        let label = instruction.branch_target().and_then(|target| self.labels.at(target));
        // A branch's displacement is its last operand.
        let shown = label.and_then(|_| text.rfind(' ')).map_or(text, |space| &text[..=space]);
        if self.coloured {
            let (mnemonic, operands) = shown.split_at(shown.find(' ').unwrap_or(shown.len()));
            self.styled(mnemonic_style(mnemonic), mnemonic);
            self.out.extend_from_slice(operands.as_bytes());
        } else {
            self.out.extend_from_slice(shown.as_bytes());
        }
        if let Some(label) = label {
            self.label(label);
        }
        if self.layout.encoding {
            let used = if self.coloured {
                shown.len() + label.map_or(0, |n| format!(".L{n}").len())
            } else {
                self.out.len() - start
            };
            let words = instruction.bytes().chunks(4).map(|word| {
                word.iter().rev().map(|byte| format!("{byte:02X}")).collect::<String>()
            });
            let encoding =
                paint(style::FAINT, format!("; {}", words.collect::<Vec<_>>().join(" ")));
            _ = write!(self.out, "{:1$} {encoding}", "", TEXT_WIDTH.saturating_sub(used));
        }
        self.out.push(b'\n');
    }

    #[inline]
    fn address(&mut self, address: u64) {
        let mut field = [b' '; 4 + 16 + 2];
        let digits = self.address_digits;
        for (place, digit) in field[4..4 + digits].iter_mut().rev().enumerate() {
            *digit = b"0123456789abcdef"[(address >> (4 * place)) as usize & 15];
        }
        if self.coloured {
            return self
                .styled(style::FAINT, str::from_utf8(&field[..digits + 6]).unwrap_or_default());
        }
        // A copy of a fixed size is inlined; one of a variable size is a call.
        self.out.extend_from_slice(&field);
        self.out.truncate(self.out.len() - (16 - digits));
    }

    fn label(&mut self, number: usize) {
        self.styled(style::LABEL, ".L");
        self.styled(style::LABEL, itoa::Buffer::new().format(number));
    }

    /// Takes text that is already safe for a terminal.
    #[inline]
    fn styled(&mut self, style: Style, text: &str) {
        if self.coloured {
            _ = write!(self.out, "{style}{text}{style:#}");
        } else {
            self.out.extend_from_slice(text.as_bytes());
        }
    }

    fn name<'n>(&self, name: &'n str) -> Cow<'n, str> {
        if self.layout.full_names {
            name.into()
        } else {
            nexus::shorten(name, terminal::name_width(40).min(80))
        }
    }
}

/// A file's name, or its whole path if another of the `paths` has that name too.
pub fn file_label<'a>(path: &'a Path, paths: &[&Path]) -> Cow<'a, str> {
    let name = |path: &'a Path| path.file_name().unwrap_or(path.as_os_str());
    let own = name(path);
    let ends_alike =
        |other: &&&Path| other.as_os_str().as_encoded_bytes().ends_with(own.as_encoded_bytes());
    let shared = paths
        .iter()
        .filter(ends_alike)
        .any(|other| other.as_os_str() != path.as_os_str() && other.file_name() == Some(own));
    if shared { path.to_string_lossy() } else { own.to_string_lossy() }
}

pub fn clipped(text: &str) -> Cow<'_, str> {
    match (text.len() > SOURCE_WIDTH).then(|| text.char_indices().nth(SOURCE_WIDTH)).flatten() {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

fn mnemonic_style(mnemonic: &str) -> Style {
    let starts_with =
        |prefixes: &[&str]| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix));
    if starts_with(&["v_mfma", "v_smfmac", "v_wmma", "v_swmmac"]) {
        style::MATRIX
    } else if starts_with(&["scratch_", ".long", ".byte"]) {
        style::BAD
    } else if starts_with(&["global_", "flat_", "buffer_", "ds_", "s_load", "s_buffer", "image_"]) {
        style::MEMORY
    } else if starts_with(&["s_branch", "s_cbranch", "s_swappc", "s_setpc", "s_endpgm"]) {
        style::LABEL
    } else if starts_with(&["s_wait", "s_nop", "s_delay", "s_barrier"]) {
        style::FAINT
    } else {
        style::PLAIN
    }
}
