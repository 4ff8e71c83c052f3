"""What there is to compute: stages, the steps that apply them, and the fingerprints that name their outputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from storage.digests import digest_value
from storage.settings import Settings


@dataclass(frozen=True)
class File:
    """An input file on this machine."""

    path: Path
    digest: str
    address: str
    """What messages call it: its path, or its URL without credentials."""
    partial: bool = False
    """Whether only the start of the file was fetched."""


@dataclass(frozen=True)
class Output:
    """A published folder. `facts` is what its stage reported, such as counts of rows."""

    path: Path
    digest: str
    facts: dict[str, Any]


@dataclass(frozen=True)
class Stage:
    """A function `(folder, settings, **inputs) -> facts` that fills `folder`.

    Raise `version` whenever the same settings and inputs would give another output.
    """

    name: str
    version: int
    function: str
    """As `module:name`, so that describing a step does not import what running it needs."""
    libraries: tuple[str, ...] = ()
    """The distributions whose versions shape the output."""
    job: bool = False
    """A job runs as a child process, and also gets `work`: a folder that survives crashes."""
    lasting: bool = False
    """Whether what it made or began under other versions of its libraries still counts, as a model must."""


@dataclass(frozen=True, eq=False)
class Step:
    """A stage with its arguments. Inputs, alone or in lists, are files, outputs, or the nodes that will give them."""

    stage: Stage
    subject: str
    settings: Settings
    inputs: Mapping[str, Any] = field(default_factory=dict)
    context: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments that cannot change the output: names for messages, devices, checkpoint intervals."""

    @property
    def label(self) -> str:
        return f"{self.stage.name} {self.subject}".strip()

    def origin(self) -> dict[str, Any]:
        """All that decides the output. The inputs must be files and outputs by now."""
        return {
            "stage": self.stage.name,
            "version": self.stage.version,
            "libraries": {name: _version(name) for name in self.stage.libraries},
            "settings": self.settings.model_dump(mode="json"),
            "inputs": map_leaves(lambda given: given.digest, self.inputs),
        }


def fingerprint(origin: Mapping[str, Any]) -> str:
    return digest_value(origin)[:24]


def map_leaves(change: Callable[[Any], Any], tree: Any) -> Any:
    """Apply `change` to whatever nested mappings and lists hold, other than None."""
    if isinstance(tree, Mapping):
        return {key: map_leaves(change, value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [map_leaves(change, value) for value in tree]
    return None if tree is None else change(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


@cache
def _version(distribution: str) -> str:
    return metadata.version(distribution).partition("+")[0]  # torch's CPU and CUDA builds count as one
