//! The kernel descriptor: what the hardware is told when it launches a kernel.

use serde::Serialize;

use super::CodeObject;
use super::kernels::VERSION_2_HEADER;
use crate::read::Fields;
use crate::{Result, Target};

const USER_SGPRS: [&str; 7] = [
    "private_segment_buffer",
    "dispatch_ptr",
    "queue_ptr",
    "kernarg_segment_ptr",
    "dispatch_id",
    "flat_scratch_init",
    "private_segment_size",
];
const SYSTEM_SGPRS: [&str; 4] =
    ["workgroup_id_x", "workgroup_id_y", "workgroup_id_z", "workgroup_info"];

/// A decoded kernel descriptor. Fields are named after the assembler's `.amdhsa_*` directives;
/// those that the processor does not have are `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Descriptor {
    /// Bytes of LDS for a workgroup, without what a launch adds.
    pub group_segment_fixed_size: u32,
    /// Bytes of scratch for a work-item, without a dynamic stack.
    pub private_segment_fixed_size: u32,
    /// Bytes of arguments; older compilers leave 0.
    pub kernarg_size: u32,
    /// 32 or 64.
    pub wavefront_size: u32,
    /// The VGPRs allocated to a work-item, with the AGPRs where the two share a pool.
    pub next_free_vgpr: u32,
    /// The SGPRs allocated to a wave. From gfx10 on every wave gets all of them.
    pub next_free_sgpr: Option<u32>,
    /// The first AGPR's place in the shared pool.
    pub accum_offset: Option<u32>,
    /// Whether a workgroup may spread over both CUs of a WGP.
    pub workgroup_processor_mode: Option<bool>,
    /// Whether scratch is set up.
    pub enable_private_segment: bool,
    /// Whether the stack's size is not known at compile time.
    pub uses_dynamic_stack: bool,
    /// How many SGPRs the launch fills in before the system ones.
    pub user_sgpr_count: u32,
    /// What those are.
    pub user_sgprs: Vec<&'static str>,
    /// The SGPRs that the hardware fills in.
    pub system_sgprs: Vec<&'static str>,
    /// The last dimension of the work-item id that is passed in VGPRs: 0, 1 or 2.
    pub system_vgpr_workitem_id: u32,
    /// How many dwords of the arguments are loaded into SGPRs beforehand.
    pub kernarg_preload_length: u32,
    /// 0 is to nearest even.
    pub float_round_mode_32: u32,
    /// 0 is to nearest even.
    pub float_round_mode_16_64: u32,
    /// 0 flushes denormals and 3 keeps them.
    pub float_denorm_mode_32: u32,
    /// 0 flushes denormals and 3 keeps them.
    pub float_denorm_mode_16_64: u32,
    /// The raw register.
    pub compute_pgm_rsrc1: u32,
    /// The raw register.
    pub compute_pgm_rsrc2: u32,
    /// The raw register.
    pub compute_pgm_rsrc3: u32,
}

fn bits(word: u32, first: u32, count: u32) -> u32 {
    (word >> first) & ((1 << count) - 1)
}

fn enabled(word: u32, names: &[&'static str]) -> Vec<&'static str> {
    (0..).zip(names).filter(|&(bit, _)| bits(word, bit, 1) != 0).map(|(_, name)| *name).collect()
}

impl CodeObject<'_> {
    /// Decodes the descriptor at `address`, whose register counts depend on the `target`.
    pub fn descriptor(&self, address: u64, target: &Target) -> Result<Descriptor> {
        let old = self.version() == 2;
        let size = if old { VERSION_2_HEADER } else { 64 };
        let fields = Fields::new(self.bytes_at(address, size)?, "a kernel descriptor");
        let [group_at, private_at, kernarg_at] = if old { [64, 60, 72] } else { [0, 4, 8] };
        let (rsrc1, rsrc2, properties) = (fields.u32(48)?, fields.u32(52)?, fields.u32(56)?);
        let rsrc3 = if old { 0 } else { fields.u32(44)? };

        let processor = target.processor();
        let rdna = target.generation().is_some_and(|generation| generation >= 10);
        let gfx125 = ["gfx125", "gfx12-5"].iter().any(|family| processor.starts_with(family));
        let unified =
            ["gfx90a", "gfx94", "gfx95", "gfx9-4"].iter().any(|f| processor.starts_with(f));
        // The bit is reserved on a processor that has only one wave size.
        let wave32 = gfx125 || bits(properties, 10, 1) != 0;
        let vgpr_granule = match (gfx125, unified || wave32) {
            (true, _) => 16,
            (_, true) => 8,
            _ => 4,
        };
        Ok(Descriptor {
            group_segment_fixed_size: fields.u32(group_at)?,
            private_segment_fixed_size: fields.u32(private_at)?,
            kernarg_size: fields.u32(kernarg_at)?,
            wavefront_size: if wave32 { 32 } else { 64 },
            next_free_vgpr: (bits(rsrc1, 0, 6) + 1) * vgpr_granule,
            next_free_sgpr: (!rdna).then(|| (bits(rsrc1, 6, 4) + 1) * 8),
            accum_offset: (unified && !old).then(|| (bits(rsrc3, 0, 6) + 1) * 4),
            workgroup_processor_mode: rdna.then(|| bits(rsrc1, 29, 1) != 0),
            enable_private_segment: bits(rsrc2, 0, 1) != 0,
            uses_dynamic_stack: bits(properties, if old { 20 } else { 11 }, 1) != 0,
            user_sgpr_count: bits(rsrc2, 1, if gfx125 { 6 } else { 5 }),
            user_sgprs: enabled(properties, &USER_SGPRS),
            system_sgprs: enabled(rsrc2 >> 7, &SYSTEM_SGPRS),
            system_vgpr_workitem_id: bits(rsrc2, 11, 2),
            kernarg_preload_length: if old { 0 } else { bits(properties, 16, 7) },
            float_round_mode_32: bits(rsrc1, 12, 2),
            float_round_mode_16_64: bits(rsrc1, 14, 2),
            float_denorm_mode_32: bits(rsrc1, 16, 2),
            float_denorm_mode_16_64: bits(rsrc1, 18, 2),
            compute_pgm_rsrc1: rsrc1,
            compute_pgm_rsrc2: rsrc2,
            compute_pgm_rsrc3: rsrc3,
        })
    }
}
