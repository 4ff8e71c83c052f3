"""A job's metrics, as JSON Lines and as TensorBoard events."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import RecordWriter
from torch import Tensor

from storage.jobs import METRICS
from storage.manifests import written_aside
from storage.workspace import EVENTS

_UNPLOTTED = ("step", "steps", "place", "time", "tokens")


def summarise(tally: Tensor, names: Sequence[str]) -> dict[str, Any]:
    """Nats for each target token: in all, and by stream, task and target language."""
    sums, counts = tally.tolist()
    groups: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for n, name in enumerate(names):
        task, _, subject = name.partition("/")
        for group, key in (("losses", name), ("tasks", task), ("languages", subject.rpartition("-")[2])):
            if counts[n]:
                groups[group][key].append(n)
    means = {
        group: {key: sum(sums[n] for n in own) / sum(counts[n] for n in own) for key, own in members.items()}
        for group, members in groups.items()
    }
    return {"loss": sum(sums) / sum(counts), **means, "tokens": int(sum(counts))}


class MetricsLog:
    """It starts from the lines up to `step`, since a resumed run repeats the later ones."""

    def __init__(self, work: Path, step: int) -> None:
        self._path, kept = work / METRICS, []
        with suppress(FileNotFoundError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError):  # cut off by a crash
                    if "loss" in (values := json.loads(line)) and values["step"] <= step:
                        kept.append(values)
        with written_aside(self._path) as aside:
            aside.write_text("".join(f"{json.dumps(values)}\n" for values in kept), encoding="utf-8")
        (work / EVENTS).unlink(missing_ok=True)
        self._events = RecordWriter(str(work / EVENTS))
        self._events.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
        for values in kept:
            self._plot(values)

    def __enter__(self) -> MetricsLog:
        return self

    def __exit__(self, *_: object) -> None:
        self._events.close()

    def add(self, **values: Any) -> None:
        values["time"] = round(time.time(), 3)
        self._plot(values)
        self._events.flush()
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(values) + "\n")

    def _plot(self, values: Mapping[str, Any]) -> None:
        event = Event(wall_time=values["time"], step=values["step"])
        for tag, value in _scalars(values):
            event.summary.value.add(tag=tag, simple_value=value)
        self._events.write(event.SerializeToString())


def _scalars(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _scalars(value, f"{prefix}{name}/")
        elif name not in _UNPLOTTED:
            yield prefix + name, value
