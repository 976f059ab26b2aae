"""Lets Triton launch kernels on HIP's default device and stream without PyTorch."""

import ctypes
import os

import triton
import triton.language as tl
from triton.backends.amd.driver import HIPDriver, HIPLauncher, HIPUtils

_hip = ctypes.CDLL(os.environ["TRITON_LIBHIP_PATH"])


def _check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"HIP error {status}")


class _Driver(HIPDriver):
    def __init__(self) -> None:
        # The base class's constructor imports PyTorch.
        self.utils = HIPUtils()
        self.launcher_cls = HIPLauncher

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int | None = None) -> int:
        return 0


class Buffer:
    """Device memory for `count` 32-bit floats, which Triton takes in place of a tensor."""

    dtype = tl.float32

    def __init__(self, count: int) -> None:
        self._address = ctypes.c_void_p()
        _check(_hip.hipMalloc(ctypes.byref(self._address), ctypes.c_size_t(4 * count)))

    def data_ptr(self) -> int:
        return self._address.value or 0


def activate() -> None:
    """Call this before the first launch."""
    triton.runtime.driver.set_active(_Driver())


def synchronize() -> None:
    """Waits for every launch to finish."""
    _check(_hip.hipDeviceSynchronize())
