"""Spreading one step's work over the cores that no other step is using."""

import os
import pickle
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Semaphore
from typing import Any

from storage.machine import cores, stop_with_parent

ALONE_SECONDS = 1.0
"""A step works alone for this long first, since a helper takes about a second to start."""

_free_cores: Any = Semaphore(cores() - 1)
"""In a flow's workers, one semaphore is shared by all."""
_is_helper = False


def process_pool(free_cores: Any = None) -> ProcessPoolExecutor:
    """Workers, given the semaphore that they share, or else helpers. Processes start only as they are needed."""
    return ProcessPoolExecutor(cores(), get_context("spawn"), _prepare, (os.getpid(), free_cores))


def _prepare(parent: int, free_cores: Any) -> None:
    global _free_cores, _is_helper
    stop_with_parent(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the flow decides what Ctrl-C means
    os.dup2(2, 1)  # standard output belongs to --json
    _free_cores, _is_helper = free_cores, free_cores is None
    if _is_helper:
        os.environ["POLARS_MAX_THREADS"] = "1"


def work_alone() -> None:
    """For a worker of a cluster, whose scheduler shares out the cores."""
    global _free_cores, _is_helper
    _free_cores, _is_helper = Semaphore(0), True


def end_pool(pool: ProcessPoolExecutor) -> None:
    """Unlike the pool's own `terminate_workers`, it returns only once no worker can write any more."""
    for process in list((pool._processes or {}).values()):
        process.terminate()
    pool.shutdown(cancel_futures=True)


def threads() -> int:
    """How many a library may start for itself."""
    return 1 if _is_helper else cores()


@contextmanager
def one_core() -> Iterator[bool]:
    """Take a core if one is free."""
    taken = _free_cores.acquire(False)
    try:
        yield taken
    finally:
        if taken:
            _free_cores.release()


def ordered_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, with few items in flight. The function, the items and the results must be picklable."""
    pending: deque[Future[Path]] = deque()
    started, pool, helpers = time.monotonic(), None, 1
    with ExitStack() as held:
        for number, item in enumerate(items):
            while time.monotonic() - started >= ALONE_SECONDS and held.enter_context(one_core()):
                helpers += 1
            if helpers == 1:
                yield function(item)
                continue
            if pool is None:
                scratch = Path(held.enter_context(TemporaryDirectory()))
                held.callback(end_pool, pool := process_pool())
            pending.append(pool.submit(_apply, _put(scratch / str(number), (function, item))))
            if len(pending) > helpers + 1:
                yield _take(pending.popleft().result())
        while pending:
            yield _take(pending.popleft().result())


def _apply(path: Path) -> Path:
    function, item = _take(path)
    return _put(path, function(item))


def _put(path: Path, value: Any) -> Path:
    """Megabytes pass far faster through a file, in a folder that only this user can write, than through a pipe."""
    with path.open("wb") as file:
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
    return path


def _take(path: Path) -> Any:
    with path.open("rb") as file:
        path.unlink()
        return pickle.load(file)
