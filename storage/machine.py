"""This process on its machine: the cores and memory that it may use, and how long it may live."""

import ctypes
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_PDEATHSIG = 1
_CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    """The cores that this process is allowed, which under Slurm or `taskset` are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    """In bytes, within the limit that Slurm or a container sets through a control group."""
    free = int(psutil.virtual_memory().available)
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no limit here
                free = min(
                    free, int((_CGROUPS / folder / "memory.max").read_text()) - psutil.Process().memory_info().rss
                )
    return free


def stop_with_parent(parent: int, number: int = signal.SIGTERM) -> None:
    """Have Linux signal this process when its parent dies, even by SIGKILL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)
    if os.getppid() != parent:
        sys.exit("The process that started this one has gone.")
