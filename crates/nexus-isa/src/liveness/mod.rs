//! How many registers hold a value that is still needed, at each instruction.

mod needs;
mod set;
mod values;

use std::collections::BTreeSet;

use serde::Serialize;

use crate::code::Code;
use crate::flow::{ControlFlow, EdgeKind};
use crate::operation::{Class, EXEC, Effects, MaskEffect, Unnamed};
use needs::Needs;
use set::Set;
use values::Values;

/// Numbers of live registers. SGPRs are the numbered ones, without `vcc` and its kin.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Live {
    /// Vector registers.
    pub vgprs: u16,
    /// Accumulation registers.
    pub agprs: u16,
    /// Scalar registers.
    pub sgprs: u16,
}

impl Live {
    /// The larger number of each kind.
    pub fn max(self, other: Live) -> Live {
        Live {
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            sgprs: self.sgprs.max(other.sgprs),
        }
    }
}

/// How many registers, from `v0` and `s0` up, hold a value when a function starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Inputs {
    /// For a kernel, the work-item's ids.
    pub vgprs: u32,
    /// For a kernel, the user SGPRs and the workgroup's ids.
    pub sgprs: u32,
}

/// A reason why the counts may be off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Approximation {
    /// Arguments are inferred, and the registers that a called function uses are not counted.
    Calls,
    /// Registers are reached by an index that is known only when the code runs.
    IndexedRegisters,
    /// VGPRs above 255 are taken for the ones that share their low eight bits.
    HighVgprs,
    /// Some words are not instructions that nexus knows.
    UnknownInstructions,
}

impl Approximation {
    /// What it means for the counts, in a few words.
    pub fn caveat(self) -> &'static str {
        match self {
            Self::Calls => "without the registers of called functions",
            Self::IndexedRegisters => "approximate: some registers are indexed at run time",
            Self::HighVgprs => "too low: VGPRs above 255 are not told from those below",
            Self::UnknownInstructions => "approximate: some words are not instructions",
        }
    }
}

/// The live registers of one function.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Liveness {
    /// For each instruction, the larger of the count before it and the count after it with its
    /// results. Unreachable instructions have zeros.
    pub live: Vec<Live>,
    /// What makes these counts less than certain.
    pub approximations: Vec<Approximation>,
}

/// An instruction, as liveness sees it.
struct Step<'a> {
    effects: &'a Effects,
    /// The effect on `exec`, with each replacement resolved as a narrowing or a rejoining.
    mask: MaskEffect,
}

struct Solver<'a> {
    flow: &'a ControlFlow,
    steps: Vec<Step<'a>>,
    /// The instructions that read registers without naming them, in order, with those registers.
    unnamed: Vec<(usize, Set)>,
}

impl Liveness {
    /// Analyses a function.
    pub fn new(code: &Code, flow: &ControlFlow, inputs: Inputs) -> Self {
        let mut solver = Solver { flow, steps: steps(code), unnamed: Vec::new() };
        let values = solver.values_at_starts(inputs);
        solver.find_unnamed_reads(&values);
        let needs = solver.needs_at_ends();
        Self { live: solver.count(&values, needs), approximations: approximations(code, flow) }
    }

    /// The most of each kind that are ever live.
    pub fn peak(&self) -> Live {
        self.live.iter().copied().fold(Live::default(), Live::max)
    }
}

/// Assembly kernels narrow and restore `exec` with the same move. One that follows a narrowing is
/// taken to undo it.
fn steps(code: &Code) -> Vec<Step<'_>> {
    let mut narrowed = false;
    let steps = code.iter().map(|instruction| {
        let effects = &instruction.operation().effects;
        let mask = match effects.mask {
            MaskEffect::Replace { .. } if narrowed => MaskEffect::Rejoin(EXEC),
            MaskEffect::Replace { all_lanes: false } => MaskEffect::Narrow,
            mask => mask,
        };
        match mask {
            MaskEffect::Narrow => narrowed = true,
            MaskEffect::Rejoin(_) => narrowed = false,
            _ => {}
        }
        Step { effects, mask }
    });
    steps.collect()
}

fn approximations(code: &Code, flow: &ControlFlow) -> Vec<Approximation> {
    let reachable = flow.blocks.iter().filter(|block| block.reachable);
    let found = reachable.flat_map(|block| block.instructions.clone()).filter_map(|index| {
        let operation = code.at(index).operation();
        match operation.effects.unnamed {
            Unnamed::Indexed => Some(Approximation::IndexedRegisters),
            Unnamed::HighVgprs => Some(Approximation::HighVgprs),
            _ if operation.is_call() => Some(Approximation::Calls),
            _ => {
                (operation.class() == Class::Unknown).then_some(Approximation::UnknownInstructions)
            }
        }
    });
    found.collect::<BTreeSet<_>>().into_iter().collect()
}

impl Solver<'_> {
    fn reachable(&self) -> impl Iterator<Item = usize> {
        (0..self.flow.blocks.len()).filter(|&block| self.flow.blocks[block].reachable)
    }

    fn values_at_starts(&self, inputs: Inputs) -> Vec<Values> {
        let mut starts = vec![Values::default(); self.flow.blocks.len()];
        if let Some(entry) = starts.first_mut() {
            entry.written = Set::first(inputs.vgprs, inputs.sgprs);
        }
        let mut pending: BTreeSet<_> = self.reachable().collect();
        while let Some(block) = pending.pop_first() {
            let mut values = starts[block];
            for step in &self.steps[self.flow.blocks[block].instructions.clone()] {
                values.step(step.effects);
            }
            for edge in self.flow.edges_from(block) {
                if starts[edge.to].include(&values) {
                    pending.insert(edge.to);
                }
            }
        }
        starts
    }

    fn find_unnamed_reads(&mut self, starts: &[Values]) {
        if self.steps.iter().all(|step| step.effects.unnamed == Unnamed::None) {
            return;
        }
        for (block, &start) in self.flow.blocks.iter().zip(starts) {
            let mut values = start;
            for index in block.instructions.clone() {
                self.unnamed.extend(values.step(self.steps[index].effects).map(|set| (index, set)));
            }
        }
    }

    #[inline]
    fn step_back(&self, needs: &mut Needs, index: usize) {
        let found = self.unnamed.binary_search_by_key(&index, |&(reader, _)| reader);
        needs.step_back(&self.steps[index], found.ok().map(|at| self.unnamed[at].1));
    }

    fn needs_at_ends(&self) -> Vec<Needs> {
        let predecessors = self.flow.predecessors();
        let mut ends = vec![Needs::default(); self.flow.blocks.len()];
        let mut pending: BTreeSet<_> = self.reachable().collect();
        while let Some(block) = pending.pop_last() {
            let mut needs = ends[block].clone();
            for index in self.flow.blocks[block].instructions.clone().rev() {
                self.step_back(&mut needs, index);
            }
            for &from in &predecessors[block] {
                if ends[from].include(&needs, self.lanes_may_run(from, block)) {
                    pending.insert(from);
                }
            }
        }
        ends
    }

    fn lanes_may_run(&self, from: usize, to: usize) -> bool {
        let last = self.flow.blocks[from].instructions.end - 1;
        let MaskEffect::BranchIfNone(taken) = self.steps[last].mask else { return true };
        let mut edges = self.flow.edges_from(from).iter();
        edges.any(|edge| edge.to == to && (edge.kind == EdgeKind::Taken) != taken)
    }

    fn count(&self, starts: &[Values], mut ends: Vec<Needs>) -> Vec<Live> {
        let mut live = vec![Live::default(); self.steps.len()];
        let mut written_before = Vec::new();
        for block in self.reachable() {
            let instructions = self.flow.blocks[block].instructions.clone();
            let mut values = starts[block];
            written_before.clear();
            for step in &self.steps[instructions.clone()] {
                written_before.push(values.written);
                values.step(step.effects);
            }
            let needs = &mut ends[block];
            let mut held = needs.all() & values.written;
            for (index, &written) in instructions.zip(&written_before).rev() {
                self.steps[index].effects.writes.iter().for_each(|&result| held.insert(result));
                let after = held.count();
                self.step_back(needs, index);
                held = needs.all() & written;
                live[index] = after.max(held.count());
            }
        }
        live
    }
}
