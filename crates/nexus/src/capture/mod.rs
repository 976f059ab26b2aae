//! Captures: what a traced run leaves behind.

use std::path::Path;

use foldhash::HashMap;
use serde::Serialize;

use crate::source::Origin;
use crate::{Input, Options, Result};

/// What is known about a traced run as a whole.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Capture {
    /// Whether it ran on the simulated driver, where no GPU instruction runs.
    pub simulated: bool,
    /// Whether dispatches may be missing.
    pub incomplete: bool,
    /// What the user should know before trusting it.
    pub warnings: Vec<String>,
}

/// How a kernel was launched.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Launches {
    /// How often.
    pub dispatches: u64,
    /// In which shapes, the most frequent first.
    pub shapes: Vec<Shape>,
    /// By which ranks of a job, in order.
    pub ranks: Vec<u32>,
    /// For how long in all, if the run was timed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_time_ns: Option<u64>,
}

/// One way in which a kernel was launched.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shape {
    /// The grid, in work-items.
    pub grid: [u32; 3],
    /// The workgroup, in work-items.
    pub workgroup: [u32; 3],
    /// Bytes of LDS for a workgroup, static and dynamic together.
    pub lds_bytes: u32,
    /// Bytes of scratch for a work-item.
    pub scratch_bytes: u32,
    /// How often it was launched so.
    pub dispatches: u64,
}

/// What a capture knows about one of its code objects.
#[allow(dead_code)]
pub(crate) struct Recorded {
    /// Where the traced program loaded it from.
    pub origin: String,
    pub source_origin: Origin,
    /// By the address of the kernel's descriptor.
    pub launches: HashMap<u64, Launches>,
}

impl Recorded {
    pub(crate) fn launches(&self, descriptor: u64) -> &Launches {
        static NEVER: Launches =
            Launches { dispatches: 0, shapes: Vec::new(), ranks: Vec::new(), gpu_time_ns: None };
        self.launches.get(&descriptor).unwrap_or(&NEVER)
    }
}

/// Opens `path` if it is a capture, or a result JSON with its capture beside it.
pub(crate) fn open(_path: &Path, _options: &Options) -> Result<Option<Input>> {
    Ok(None)
}
