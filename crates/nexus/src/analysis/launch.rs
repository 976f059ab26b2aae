//! Occupancy for each way in which a kernel was launched.

use std::cmp::Reverse;

use foldhash::HashMap;
use nexus_isa::Processor;
use serde::Serialize;

use super::WorkgroupSize;
use crate::{Kernel, Occupancy};

/// The occupancy for one workgroup size and amount of LDS.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LaunchOccupancy {
    /// The work-items in a workgroup.
    pub workgroup_size: WorkgroupSize,
    /// Bytes of LDS for a workgroup, with what the launch added.
    pub lds_bytes: u32,
    /// The VGPRs that count: the descriptor's, if it allocates more than the code uses.
    pub vgprs: u32,
    /// How often the kernel was launched so; `None` outside a capture.
    pub dispatches: Option<u64>,
    /// What fits.
    #[serde(flatten)]
    pub occupancy: Occupancy,
}

pub(super) fn occupancies(kernel: &Kernel) -> Vec<LaunchOccupancy> {
    let Some(processor) = Processor::named(kernel.target().processor()) else { return Vec::new() };
    let shapes = kernel.launches().map_or(&[][..], |launches| &launches.shapes);
    // Grids do not matter here, and a program may use thousands.
    let mut distinct = Vec::new();
    let mut places = HashMap::default();
    for shape in shapes {
        let size = shape.workgroup.into_iter().fold(1, u32::saturating_mul);
        let place = *places.entry((size, shape.lds_bytes)).or_insert_with(|| {
            distinct.push((Some(shape), 0));
            distinct.len() - 1
        });
        distinct[place].1 += shape.dispatches;
    }
    distinct.sort_by_key(|&(_, dispatches)| Reverse(dispatches));
    if distinct.is_empty() {
        distinct.push((None, 0));
    }
    let occupancies = distinct.into_iter().filter_map(|(shape, dispatches)| {
        let usage = kernel.usage(&processor, shape)?;
        Some(LaunchOccupancy {
            workgroup_size: usage.workgroup_size,
            lds_bytes: usage.lds_bytes,
            vgprs: usage.vgprs,
            dispatches: shape.map(|_| dispatches),
            occupancy: processor.occupancy(&usage)?,
        })
    });
    occupancies.collect()
}
