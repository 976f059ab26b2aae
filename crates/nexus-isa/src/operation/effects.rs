//! The registers that an instruction reads and writes.

use smallvec::SmallVec;

use super::operands::{EXEC, File, Operands, Registers};
use super::{Access, AccessKind, Class, Flow};
use crate::syntax::{split_mnemonic, starts_with_any, writes_carry};

/// What an instruction does to the set of lanes that run. Masks are named by their first SGPR.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MaskEffect {
    None,
    /// Some lanes may stop.
    Narrow,
    /// The lanes of a mask run again: the end of an `if` or of a loop.
    Rejoin(u8),
    /// An `else`: the running lanes stop and are saved, and those of another mask run.
    Flip {
        saved: u8,
        resumed: u8,
    },
    /// The set is replaced, which may narrow it or restore it.
    Replace {
        all_lanes: bool,
    },
    /// An SGPR is set to 0, as for a mask of no lanes.
    Clear,
    /// A branch that is taken, or not taken, when no lane runs.
    BranchIfNone(bool),
}

/// Registers that an instruction may read without naming them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unnamed {
    None,
    /// The arguments of a call, or the results of a return.
    Arguments,
    /// Any, through an index in `m0`.
    Indexed,
    /// On gfx1250, later instructions reach VGPRs above the 256 that they can name.
    HighVgprs,
}

#[derive(Debug)]
pub(crate) struct Effects {
    /// These include a destination whose old value matters: an accumulator, or a partial write.
    pub reads: SmallVec<[Registers; 5]>,
    pub writes: SmallVec<[Registers; 2]>,
    pub mask: MaskEffect,
    pub unnamed: Unnamed,
}

/// How an instruction treats its leading operands.
enum Results {
    /// It overwrites this many.
    Fresh(usize),
    /// It reads and writes this many.
    Tied(usize),
    /// It overwrites one half of the first.
    Half(File),
}

use Results::{Fresh, Half, Tied};

impl Effects {
    pub fn of(text: &str, class: Class, access: Option<Access>, flow: Flow) -> Self {
        let (mnemonic, _) = split_mnemonic(text);
        let unnamed = match flow {
            Flow::Call | Flow::Indirect => Unnamed::Arguments,
            _ if mnemonic == "s_set_vgpr_msb" => Unnamed::HighVgprs,
            _ if starts_with_any(mnemonic, INDEXED) => Unnamed::Indexed,
            _ => Unnamed::None,
        };
        let (reads, writes) = (SmallVec::new(), SmallVec::new());
        let mut effects = Self { reads, writes, mask: MaskEffect::None, unnamed };
        // Both halves of a dual instruction read before either writes.
        for part in text.split(" :: ") {
            let (mnemonic, operands) = split_mnemonic(part);
            let operands = Operands::parse(operands);
            effects.add(&operands, results(mnemonic, &operands, class, access, flow));
            effects.mask = mask_effect(part, &operands, &effects.writes);
        }
        if effects.mask.changes_exec() {
            effects.writes.push(Registers { file: File::Sgpr, first: EXEC, count: 2 });
        }
        effects
    }

    fn add(&mut self, operands: &Operands, results: Results) {
        for &(position, registers) in &operands.registers {
            match results {
                Fresh(count) if position < count => self.writes.push(registers),
                Half(file) if position == 0 && registers.file == File::Vgpr => {
                    self.writes.push(Registers { file, ..registers });
                }
                Half(_) if position == 0 => self.writes.push(registers),
                Tied(count) if position < count => {
                    self.reads.push(registers);
                    self.writes.push(registers);
                }
                _ => self.reads.push(registers),
            }
        }
    }
}

impl MaskEffect {
    fn changes_exec(self) -> bool {
        !matches!(self, Self::None | Self::Clear | Self::BranchIfNone(_))
    }
}

const INDEXED: &[&str] = &["v_movrel", "v_swaprel", "s_movrel", "s_set_gpr_idx_on"];
const SCALAR_TESTS: &[&str] = &["s_cmp", "s_bitcmp"];
const SCALAR_TIED: &[&str] = &["s_addk", "s_mulk", "s_cmov", "s_bitset", "s_fmac", "s_movreld"];
const CONTROL_WITH_RESULT: &[&str] = &["s_memtime", "s_memrealtime", "s_sendmsg_rtn"];
const SWAPS: &[&str] = &["swap", "permlane16_swap", "permlane32_swap"];
#[rustfmt::skip]
const VECTOR_TIED: &[&str] = &[
    // Accumulators.
    "mac_", "fmac_", "pk_fmac", "dot2c", "dot4c", "dot8c", "dot2acc", "smfmac", "swmmac",
    "interp_p2_f32",
    // Writes of some lanes.
    "writelane", "permlane16", "permlanex16", "movreld", "movrelsd",
    // Writes of one byte.
    "cvt_pkaccum", "cvt_sr_fp8", "cvt_sr_bf8", "cvt_scalef32_pk_fp4", "cvt_scalef32_sr_fp8",
    "cvt_scalef32_sr_bf8", "cvt_scalef32_sr_pk_fp4",
];
#[rustfmt::skip]
const HALF_RESULTS: &[&str] = &[
    "fma_mixlo", "mad_mixlo", "cvt_pk_fp8", "cvt_pk_bf8", "cvt_sr_f16", "cvt_sr_bf16",
    "cvt_scalef32_pk_fp8", "cvt_scalef32_pk_bf8", "cvt_scalef32_f16",
];
#[rustfmt::skip]
const MEMORY_WITH_RESULT: &[&str] = &[
    "rtn", "permute", "bpermute", "swizzle", "append", "consume", "ordered", "load", "get", "bvh",
    "bvh8", "bvh64",
];

fn results(
    mnemonic: &str,
    operands: &Operands,
    class: Class,
    access: Option<Access>,
    flow: Flow,
) -> Results {
    let is = |prefixes| starts_with_any(mnemonic, prefixes);
    match class {
        Class::Scalar if is(SCALAR_TESTS) => Fresh(0),
        Class::Scalar if is(SCALAR_TIED) => Tied(1),
        Class::Scalar => Fresh(1),
        Class::Vector | Class::Matrix => vector_results(mnemonic, operands),
        _ if class.is_memory() => memory_results(mnemonic, operands, access),
        _ => Fresh((flow == Flow::Call || is(CONTROL_WITH_RESULT)).into()),
    }
}

fn vector_results(mnemonic: &str, operands: &Operands) -> Results {
    let name = mnemonic.trim_start_matches("v_").trim_start_matches("dual_");
    let is = |prefixes| starts_with_any(name, prefixes);
    // Before gfx9, the plain additions have the carry that later moved to their `_co` forms.
    let carries =
        writes_carry(mnemonic) || operands.count == 4 && is(&["add_u32", "sub_u32", "subrev_u32"]);
    let count = 1 + usize::from(carries);
    if is(&["cmp"]) {
        // From gfx10 on, `v_cmpx` writes only `exec`, and does not name it.
        Fresh((operands.count == 3).into())
    } else if is(&["mfma_ld_scale", "wmma_ld_scale"]) {
        Fresh(0)
    } else if is(SWAPS) {
        Tied(2)
    } else if is(VECTOR_TIED) || keeps_some_of_destination(operands) {
        Tied(count)
    } else if is(&["fma_mixhi", "mad_mixhi"]) || selects_high_half(operands) {
        Half(File::VgprHigh)
    } else if is(HALF_RESULTS) {
        Half(File::VgprLow)
    } else {
        Fresh(count)
    }
}

/// `op_sel` has a bit for each source, and then, unless the result is packed, one for it.
fn selects_high_half(operands: &Operands) -> bool {
    let bits = operands.modifiers.split(' ').find_map(|word| word.strip_prefix("op_sel:"));
    bits.is_some_and(|bits| bits.split(',').count() == operands.count && bits.ends_with("1]"))
}

/// SDWA may keep the other bytes. DPP skips masked lanes, and lanes with no source unless
/// `bound_ctrl` gives them 0.
fn keeps_some_of_destination(operands: &Operands) -> bool {
    let has = |modifier| operands.has_modifier(modifier);
    let contains = |part| operands.modifiers.contains(part);
    if contains("row_mask:") {
        let may_lack_source = contains("_sh") && !contains("row_share") || contains("row_bcast");
        !has("row_mask:0xf") || !has("bank_mask:0xf") || may_lack_source && !contains("bound_ctrl")
    } else {
        has("dst_unused:UNUSED_PRESERVE") && !has("dst_sel:DWORD")
    }
}

fn memory_results(mnemonic: &str, operands: &Operands, access: Option<Access>) -> Results {
    let has_word = |words: &[&str]| mnemonic.split('_').any(|word| words.contains(&word));
    let goes_to_lds = mnemonic.contains("_lds") || operands.has_modifier("lds");
    match access {
        _ if goes_to_lds => Fresh(0),
        Some(Access { kind: AccessKind::Store, .. }) => Fresh(0),
        Some(Access { kind: AccessKind::Load, bytes: ..=2 }) if has_word(&["d16"]) => {
            Half(if has_word(&["hi"]) { File::VgprHigh } else { File::VgprLow })
        }
        Some(Access { kind: AccessKind::Load, .. }) => Fresh(1),
        _ if has_word(&["atomic"]) && !mnemonic.starts_with("ds_") => {
            let returns = operands.has_modifier("glc")
                || operands.has_modifier("sc0")
                || operands.modifiers.contains("_RETURN");
            // The others return the old value in their data registers.
            if starts_with_any(mnemonic, &["global_", "flat_"]) {
                Fresh(returns.into())
            } else {
                Tied(returns.into())
            }
        }
        _ => Fresh(has_word(MEMORY_WITH_RESULT).into()),
    }
}

fn mask_effect(text: &str, operands: &Operands, writes: &[Registers]) -> MaskEffect {
    let (mnemonic, _) = split_mnemonic(text);
    let mask = |position| operands.at(position).filter(|r| r.file == File::Sgpr).map(|r| r.first);
    let writes_exec = writes.iter().any(|written| written.has_sgpr(EXEC));
    match (mnemonic.trim_end_matches("_b32").trim_end_matches("_b64"), mask(0), mask(1), mask(2)) {
        ("s_cbranch_execz", ..) => MaskEffect::BranchIfNone(true),
        ("s_cbranch_execnz", ..) => MaskEffect::BranchIfNone(false),
        ("s_or", Some(EXEC), Some(EXEC), Some(other))
        | ("s_or", Some(EXEC), Some(other), Some(EXEC)) => MaskEffect::Rejoin(other),
        (
            "s_or_saveexec" | "s_andn2_saveexec" | "s_and_not1_saveexec",
            Some(saved),
            Some(resumed),
            _,
        ) => MaskEffect::Flip { saved, resumed },
        ("s_mov", Some(EXEC), ..) => MaskEffect::Replace { all_lanes: text.ends_with(", -1") },
        ("s_mov", ..) if text.ends_with(", 0") => MaskEffect::Clear,
        (name, ..) if writes_exec || name.ends_with("exec") || name.starts_with("v_cmpx") => {
            MaskEffect::Narrow
        }
        _ => MaskEffect::None,
    }
}
