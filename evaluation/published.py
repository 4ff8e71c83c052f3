"""A paper's own figures, to stand beside ours."""

from dataclasses import dataclass, field
from importlib import resources
from typing import Any

import yaml

Key = tuple[str, str, str]
"""A score's task, subset and metric."""
Weights = dict[Key, float]
"""A column, as a weighted sum of scores."""


@dataclass(frozen=True)
class Paper:
    tasks: dict[str, str] = field(default_factory=dict)
    """Its translation tasks, by their names in the recipe, each with the language that is not English."""
    ablation: list[str] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)
    languages: dict[str, list[str]] = field(default_factory=dict)
    heads: dict[str, dict[str, float]] = field(default_factory=dict)
    systems: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def load(cls, name: str | None) -> Paper:
        return (
            cls(**yaml.safe_load((resources.files(__package__) / f"data/{name}.yaml").read_bytes())) if name else cls()
        )

    def value(self, system: str, weights: Weights) -> float | None:
        """None unless the paper gives every score that the column needs."""
        figures, (task, *_) = self.systems[system], next(iter(weights))
        if "average" in figures.get(task, {}):
            return figures[task]["average"] if self.is_whole_average(weights) else None
        total = 0.0
        for (task, subset, metric), weight in weights.items():
            group = "translation" if task in self.tasks and metric == "bleu" else task
            given = figures.get(group, {})
            if (value := given.get(metric, given.get(subset))) is None:
                return None
            total += weight * value
        return total

    def is_whole_average(self, weights: Weights) -> bool:
        task = next(iter(weights))[0]
        return {key[1] for key in weights} == set(self.languages.get(task, [])) and min(weights.values()) > 0
