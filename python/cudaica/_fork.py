"""CUDA does not survive a fork, and its own message for that names no cause."""

from __future__ import annotations

import ctypes
import os

_CUDA_ERROR_NOT_INITIALIZED = 3

PROBLEM = (
    "this process was forked after CUDA had started, and cannot use the GPU; start workers with "
    "multiprocessing.get_context('spawn'), or use threads"
)


def has_lost_gpu() -> bool:
    """Asks the driver, as any library in the parent, such as PyTorch, may have started CUDA."""
    if not hasattr(os, "fork"):
        return False
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuInit(0) == _CUDA_ERROR_NOT_INITIALIZED)
