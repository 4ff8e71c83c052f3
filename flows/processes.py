"""Ending child processes that lead their own process group."""

import os
import signal
import subprocess
from contextlib import suppress


def stop(process: subprocess.Popen[bytes], patience: float) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, number)
            has_ended(process, patience)


def has_ended(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None
