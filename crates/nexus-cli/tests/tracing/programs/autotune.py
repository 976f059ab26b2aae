import triton
import triton.language as tl
from torchless import Buffer, activate, synchronize


@triton.jit
def add_kernel(left, right, out, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + index, tl.load(left + index) + tl.load(right + index))


activate()
data = Buffer(4096)
for block in (256, 1024, 1024):
    add_kernel[(4096 // block,)](data, data, data, BLOCK=block)
synchronize()
