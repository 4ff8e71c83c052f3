"""This process on its machine: the cores that it may use, and how long it may live."""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1


def cores() -> int:
    """The cores that this process is allowed, which under Slurm or `taskset` are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def stop_with_parent(parent: int) -> None:
    """Have Linux send this process SIGTERM when its parent dies, even by SIGKILL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != parent:
        sys.exit("The process that started this one has gone.")
