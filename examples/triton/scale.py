"""Launches one Triton kernel with two block sizes, as an autotuner would."""

import triton
import triton.language as tl
from torchless import Buffer, activate, synchronize

COUNT = 1 << 20


@triton.jit
def scale(data: tl.tensor, factor: tl.tensor, BLOCK: tl.constexpr) -> None:
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(data + offsets)
    tl.store(data + offsets, values * factor)


activate()
data = Buffer(COUNT)
for block in (256, 4096):
    scale[(COUNT // block,)](data, 2.0, BLOCK=block)
synchronize()
