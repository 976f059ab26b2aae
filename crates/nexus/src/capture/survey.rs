//! What a run's folder holds at one moment. Taking a survey changes nothing.

use std::fs;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use nexus_agent::folder::{Member, Role, Run};
use rayon::prelude::*;

use super::layout;
use super::tally::Tally;
use crate::{Error, ErrorKind, Result};

pub(super) struct Survey {
    pub run: Run,
    /// By rank, and then by starting time.
    pub processes: Vec<Surveyed>,
    /// Processes whose journals are on another host's own disk.
    pub out_of_reach: Vec<Member>,
    /// Members that have ended, and whose folders can be tidied away from here.
    pub ended: Vec<Member>,
    pub notes: Vec<String>,
    has_running_members: bool,
    /// Whether the index describes every collected journal.
    is_indexed: bool,
}

pub(super) struct Surveyed {
    pub tally: Tally,
    pub journal: PathBuf,
    /// Set until it has been collected.
    pub member: Option<Member>,
}

impl Survey {
    pub fn take(run: &Run) -> Result<Self> {
        let mut survey = Self {
            run: run.clone(),
            processes: Vec::new(),
            out_of_reach: Vec::new(),
            ended: Vec::new(),
            notes: Vec::new(),
            has_running_members: false,
            is_indexed: false,
        };
        fs::metadata(run.path()).map_err(|error| Error::io(&run.path(), error))?;
        // Members come first: a journal that is being collected meanwhile is then seen twice rather
        // than never.
        let mut live = Vec::new();
        for member in run.members() {
            let running = member.is_running();
            survey.has_running_members |= running;
            if !member.is_in_reach() {
                survey.out_of_reach.push(member);
                continue;
            }
            survey.ended.extend((!running).then(|| member.clone()));
            if member.role == Role::Process {
                live.push((layout::read(&member.journal()).unwrap_or_default(), running, member));
            }
        }
        let collected = collected_journals(run);
        live.retain(|(.., member)| !collected.contains_key(&member.name));
        survey.out_of_reach.retain(|member| !collected.contains_key(&member.name));

        let index: Option<Vec<Tally>> = layout::read_json(&layout::process_index(run));
        let is_fresh = |tally: &Tally| collected.get(&tally.member) == Some(&tally.journal_bytes);
        let has_index = index.is_some();
        let mut tallies = index.unwrap_or_default();
        // A journal may be deleted to save space. What was counted from it still holds.
        tallies.retain(|tally| is_fresh(tally) || !collected.contains_key(&tally.member));
        let known: HashSet<_> = tallies.iter().map(|tally| tally.member.clone()).collect();
        survey.is_indexed = has_index && collected.keys().all(|name| known.contains(name));

        let read = |name: &str, journal: PathBuf, bytes: &[u8], running, member| {
            let tally = Tally::new(name, bytes, running).map_err(|cause| {
                Error::new(ErrorKind::Unsupported, format_args!("{}: {cause}", journal.display()))
            })?;
            Ok(Surveyed { tally, journal, member })
        };
        let unknown = collected.par_iter().filter(|(name, _)| !known.contains(*name));
        let unknown = unknown.map(|(name, _)| {
            let path = layout::journal(run, name);
            let bytes = layout::read(&path).map_err(|error| Error::io(&path, error))?;
            read(name, path, &bytes, false, None)
        });
        let live = live.par_iter().map(|(bytes, running, member)| {
            read(&member.name, member.journal(), bytes, *running, Some(member.clone()))
        });
        survey.processes = unknown.chain(live).collect::<Result<_>>()?;
        let indexed = |tally: Tally| Surveyed {
            journal: layout::journal(run, &tally.member),
            tally,
            member: None,
        };
        survey.processes.extend(tallies.into_iter().map(indexed));
        survey.processes.sort_by_key(|Surveyed { tally, .. }| (tally.process.rank, tally.started));
        Ok(survey)
    }

    /// Whether finishing would change nothing.
    pub fn is_finished(&self) -> bool {
        self.is_indexed && self.ended.is_empty()
    }

    /// Whether it is unfinished, and no process of the run is left to finish it.
    pub fn is_abandoned(&self) -> bool {
        !self.is_finished() && !self.has_running_members
    }

    /// Leaves out every process but those of `ranks`, unless that is empty.
    pub fn select_ranks(&mut self, ranks: &[u32]) -> Result<()> {
        let present: HashSet<_> =
            self.processes.iter().filter_map(|found| found.tally.process.rank).collect();
        if let Some(absent) = ranks.iter().find(|rank| !present.contains(rank)) {
            let has = match present.iter().min().zip(present.iter().max()) {
                Some((first, last)) => format!("its ranks are from {first} to {last}"),
                None => "no job launcher gave its processes ranks".into(),
            };
            let message =
                format_args!("{} has no rank {absent}: {has}", self.run.capture().display());
            return Err(Error::new(ErrorKind::Usage, message));
        }
        if !ranks.is_empty() {
            self.processes
                .retain(|found| found.tally.process.rank.is_some_and(|rank| ranks.contains(&rank)));
        }
        Ok(())
    }
}

/// The size of each collected journal, by its member's name.
pub(super) fn collected_journals(run: &Run) -> HashMap<String, u64> {
    let entries = fs::read_dir(layout::journals(run)).into_iter().flatten().flatten();
    let sized = entries.filter_map(|entry| {
        let name = entry.file_name().to_str()?.strip_suffix(".journal")?.to_owned();
        Some((name, entry.metadata().ok()?.len()))
    });
    sized.collect()
}
