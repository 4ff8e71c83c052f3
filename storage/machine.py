"""This process on its machine: the cores, memory and disk that it may use, and how long it may live."""

import atexit
import ctypes
import gc
import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from storage.errors import UserError

_PR_SET_PDEATHSIG = 1
_CGROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    """The cores that this process is allowed, which under Slurm or `taskset` are fewer than the machine has."""
    return os.process_cpu_count() or 1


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


def require_disk(folder: Path, size: int, user: str) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"{user} need at least {size / 1e9:.2f} GB in {folder}, which has {free / 1e9:.2f} GB free. "
            "Run `paradise gc`, make room, or choose another --home."
        )


def can_fork() -> bool:
    """Not beside a CUDA driver: a library may start it as it loads, and it then fails in every child."""
    with suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        return False
    return sys.platform == "linux"


def collect_rarely() -> None:
    """Python's collector would spend a third of start-up and exit on walking the libraries' objects again and again.

    Not for a process that trains, where garbage can hold tensors.
    """
    gc.set_threshold(100_000)
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())  # Triton would report leaks


def stop_with_parent(parent: int, number: int = signal.SIGTERM) -> None:
    """Have Linux signal this process when its parent dies, even by SIGKILL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)
    if os.getppid() != parent:
        sys.exit("The process that started this one has gone.")
