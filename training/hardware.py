"""Choosing the device and the precision."""

import ctypes
import platform
from dataclasses import dataclass

import torch

from storage.errors import UserError
from training.settings import Runtime

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    micro_batch_tokens: int

    @classmethod
    def choose(cls, runtime: Runtime) -> "Hardware":
        if runtime.device == "cuda" and not torch.cuda.is_available():
            raise UserError("`training.device` is cuda, but torch finds no GPU. Set it to auto, or use a GPU node.")
        if runtime.device != "cpu" and torch.cuda.is_available():
            device, has_bf16, tokens = "cuda", torch.cuda.is_bf16_supported(including_emulation=False), 16_384
        else:
            features = torch.cpu.get_capabilities()
            device, has_bf16, tokens = "cpu", any(map(features.get, ("avx512_bf16", "amx_bf16", "bf16"))), 2_560
            _keep_freed_memory()
        bf16 = has_bf16 if runtime.precision == "auto" else runtime.precision == "bf16"
        return cls(
            torch.device(device), torch.bfloat16 if bf16 else torch.float32, runtime.micro_batch_tokens or tokens
        )

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel at once, so every step would pay for their page faults again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
