import triton
import triton.language as tl
from torchless import Buffer, activate, synchronize


@triton.jit
def clear(data, BLOCK: tl.constexpr):
    tl.store(data + tl.arange(0, BLOCK), 0.0)


activate()
clear[(1,)](Buffer(256), BLOCK=256)
synchronize()
