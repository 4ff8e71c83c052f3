"""Forks a run's jobs from one process, so that their libraries load once: `python -P -m storage.starter PARENT`.

It reads the path of a job's file as a line of JSON, and writes the job's exit status as a line.
"""

import gc
import json
import os
import signal
import sys
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from storage import jobs
from storage.machine import stop_with_parent


def main(parent: str) -> None:
    stop_with_parent(int(parent))
    statuses = os.dup(1)
    for line in sys.stdin:
        job = jobs.Job.read(Path(path := json.loads(line)))
        with job.log.open("ab") as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        gc.disable()  # what loading makes is never garbage
        with suppress(Exception):  # the job fails in the same way, and says so
            job.function()
        gc.freeze()
        gc.enable()
        child = get_context("fork").Process(target=jobs.main, args=(path, str(os.getpid())))
        child.start()
        signal.signal(signal.SIGTERM, lambda *_, child=child: _stop(child))
        child.join()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.write(statuses, f"{child.exitcode}\n".encode())


def _stop(child: Any) -> None:
    """The job first writes its checkpoint."""
    child.terminate()
    child.join()
    os._exit(128 + signal.SIGTERM)  # or Triton would list its frozen objects as leaked, in the job's log


if __name__ == "__main__":
    main(*sys.argv[1:])
