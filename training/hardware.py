"""Choosing the device, the precision and the fast paths that this machine has."""

import ctypes
import os
import platform
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from storage.errors import UserError
from storage.machine import free_memory
from training.attention import group_cuts
from training.batches.blocks import Index
from training.settings import Runtime
from training.team import Team

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
MICRO_BATCH_TOKENS = {"cpu": 2_048, "cuda": 262_144}
"""The most. On a CPU a larger one is no faster; a GPU gains most from taking a small model's step in one piece."""
MEMORY_SHARE = 0.8
COMPILED_WIDTH = 256
"""A narrower model has finished before compiling would repay its minute."""
MAX_FLASH_HEAD_WIDTH = 128
CACHED_KERNELS = 64
VOLTA, AMPERE = (7, 0), (8, 0)

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    compiled: bool = False
    flash: bool = False
    """Whether attention can run on unpadded tokens in one kernel."""
    prefetch: bool = False
    team: Team = field(default_factory=Team)

    @classmethod
    def choose(cls, runtime: Runtime, width: int) -> Hardware:
        team, device, modern = Team.current(), torch.device("cpu"), False
        os.environ.setdefault("PYTORCH_ALLOC_CONF", "expandable_segments:True")  # no two micro-batches are alike
        if uses_gpu(runtime):
            torch.cuda.set_device(device := torch.device("cuda", team.local_rank))
            _require_kernels(device)
            team.add_up(torch.zeros(1, device=device))  # NCCL takes its memory now, before the free part is measured
            modern = torch.cuda.get_device_capability(device) >= AMPERE
        else:
            _keep_freed_memory()
            limit_kernel_caches()
        dtype = DTYPES[best_precision(device) if runtime.precision == "auto" else runtime.precision]
        wanted = modern and width >= COMPILED_WIDTH if runtime.compile == "auto" else runtime.compile
        compiled = wanted and _can_compile(device)
        return cls(device, dtype, compiled, modern and dtype != torch.float32, device.type == "cuda", team)

    @classmethod
    def exact(cls, runtime: Runtime) -> Hardware:
        """In full precision on any device, so that a prediction does not depend on the machine."""
        return cls.choose(runtime.model_copy(update={"precision": "fp32", "compile": False}), 0)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def to_device(self, tensors: Any) -> Any:
        """For tensors in tuples, lists and mappings."""
        if self.device.type == "cpu":
            return tensors
        return tree_map_only(torch.Tensor, lambda tensor: tensor.to(self.device, non_blocking=True), tensors)

    def attention_cuts(self, lengths: Index, *head_widths: int) -> list[int]:
        """FlashAttention needs none."""
        flash = self.flash and all(width % 8 == 0 and width <= MAX_FLASH_HEAD_WIDTH for width in head_widths)
        return [] if flash else group_cuts(lengths, self.device.type)

    def fitting_tokens(self, memory_for: Callable[[int], float]) -> int:
        """The size of micro-batch for the memory that is free now. It moves by halves, so that it rarely moves."""
        if self.device.type == "cuda":
            free = torch.cuda.mem_get_info(self.device)[0]
        else:
            free = free_memory() // self.team.local_size
        tokens = MICRO_BATCH_TOKENS[self.device.type]
        while tokens > 1 and memory_for(tokens) > MEMORY_SHARE * free:
            tokens //= 2
        return tokens

    def synchronize(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    def peak_flops(self) -> float:
        """What the device reaches now on a plain product of matrices."""
        side, times = 4096 if self.device.type == "cuda" else 512, []
        matrix = torch.linspace(-1, 1, side**2, device=self.device).view(side, side).to(self.dtype)
        for _ in range(8):
            started = time.perf_counter()
            matrix @ matrix
            self.synchronize()
            times.append(time.perf_counter() - started)
        return 2 * side**3 / min(times)


def best_precision(device: torch.device) -> str:
    if device.type == "cpu":
        return "bf16" if any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16", "bf16"))) else "fp32"
    capability = torch.cuda.get_device_capability(device)
    return "bf16" if capability >= AMPERE else "fp16" if capability >= VOLTA else "fp32"


def uses_gpu(runtime: Runtime) -> bool:
    found = 0 if runtime.device == "cpu" else torch.cuda.device_count()
    if runtime.device == "cuda" and not found:
        raise UserError("`training.device` is cuda, but torch finds no GPU. Set it to auto, or use a GPU node.")
    if runtime.device != "cpu" and runtime.gpus > max(found, 1):
        raise UserError(f"`training.gpus` is {runtime.gpus}, but torch finds {found}. Lower it, or use another node.")
    if found and not torch.cuda.is_available():
        raise UserError(
            f"This machine has a GPU, but its driver cannot run torch's CUDA {torch.version.cuda}. "
            "Install a build of torch for the driver's CUDA, or set `training.device` to cpu."
        )
    return bool(found)


def _require_kernels(device: torch.device) -> None:
    major, minor = torch.cuda.get_device_capability(device)
    built = [int(number) for name in torch.cuda.get_arch_list() for number in re.findall(r"^sm_(\d+)", name)]
    if built and 10 * major + minor < min(built):
        raise UserError(
            f"This build of torch has no kernels for a {torch.cuda.get_device_name(device)}. "
            "Install one for an older CUDA, such as cu126, or set `training.device` to cpu."
        )


def is_out_of_memory(error: BaseException) -> bool:
    """Only the caching allocator has an exception class of its own, and the compiler wraps even that."""
    signs = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED", "std::bad_alloc")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(sign in str(error) for sign in signs)


def _can_compile(device: torch.device) -> bool:
    """Found by trying, since it takes Triton or a C++ compiler, and Python's headers."""
    try:
        torch.compile(lambda values: values.exp() + 1)(torch.ones(8, device=device))
    except Exception as error:  # the compiler's failures share no class
        print(f"torch.compile does not work here, so layers run uncompiled: {error}", file=sys.stderr)
        return False
    return True


def limit_kernel_caches() -> None:
    """In bf16, oneDNN keeps a kernel for each of the last 1,024 shapes, a gigabyte in all. Few are used again."""
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(CACHED_KERNELS))


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel at once, so every step would pay for their page faults again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
