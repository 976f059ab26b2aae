//! What compressing, downgrading or dropping a target would save.

use bytes::Bytes;
use nexus_object::container::packed_size;
use serde::Serialize;

use super::amount::scale;
use super::rows::grouped;
use super::survey::Survey;
use crate::Target;
use crate::pack::{Downgrader, Level};

/// A way to make an input smaller.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Compress each container at [`Level::FAST`]. Higher levels save more.
    Compress,
    /// Downgrade the debug data to line tables, and store the code as it is stored now.
    LineTablesOnly,
    /// Both of those.
    CompressAndLineTablesOnly,
    /// Ship no code for one target.
    DropTarget {
        /// That target.
        target: String,
    },
}

/// What one [`Action`] saves.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Saving {
    /// The action.
    #[serde(flatten)]
    pub action: Action,
    /// The bytes on disk that it saves.
    pub saved_bytes: u64,
    /// Whether that rests on a share of bytes that are compressed together, and so is not exact.
    pub estimated: bool,
}

/// What one container takes on disk: now, and after each action.
#[derive(Clone, Copy)]
pub(super) struct Trial {
    stored: u64,
    compressed: u64,
    downgraded: u64,
    both: u64,
}

impl Trial {
    /// Really compresses and downgrades entries, which are given with what they take on disk.
    pub(super) fn run(entries: &[(&Target, Bytes, u64)], downgrader: &Downgrader) -> Self {
        let stored = entries.iter().map(|entry| entry.2).sum();
        let inflated =
            |contents: &[Bytes]| contents.iter().map(|bytes| bytes.len() as u64).sum::<u64>();
        let packed = |contents: &[Bytes]| {
            let objects: Vec<_> =
                entries.iter().zip(contents).map(|(entry, bytes)| (entry.0, &bytes[..])).collect();
            packed_size(&objects, Level::FAST.0).map_or(stored, |size| size as u64)
        };
        let before: Vec<_> = entries.iter().map(|entry| entry.1.clone()).collect();
        let after: Vec<_> = before.iter().map(|bytes| downgrader.downgrade(bytes).0).collect();
        let compressed = packed(&before);
        let both = if inflated(&after) == inflated(&before) { compressed } else { packed(&after) };
        let is_plain = stored == inflated(&before);
        let downgraded =
            if is_plain { inflated(&after) } else { scale(stored, both, compressed).min(stored) };
        Self { stored, compressed: compressed.min(stored), downgraded, both: both.min(downgraded) }
    }
}

pub(super) fn all(survey: &Survey) -> Vec<Saving> {
    let estimated =
        survey.objects.iter().any(|object| object.bytes.stored != object.bytes.inflated);
    let tried = |action, after: fn(&Trial) -> u64| {
        let saved_bytes = survey.trials.iter().map(|trial| trial.stored - after(trial)).sum();
        (!survey.trials.is_empty()).then_some(Saving { action, saved_bytes, estimated })
    };
    let tried = [
        tried(Action::Compress, |trial| trial.compressed),
        tried(Action::LineTablesOnly, |trial| trial.downgraded),
        tried(Action::CompressAndLineTablesOnly, |trial| trial.both),
    ];
    let dropped =
        grouped(survey, |surveyed| surveyed.object.target()).into_iter().map(|row| Saving {
            saved_bytes: row.bytes.stored,
            estimated: row.bytes.stored != row.bytes.inflated,
            action: Action::DropTarget { target: row.name },
        });
    tried.into_iter().flatten().chain(dropped).collect()
}
