"""What a run needs beyond its snapshot: tasks that were added or redefined since, and published checkpoints."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flows.credits import credits_of
from flows.data_graph import DataGraph
from flows.inputs import Locator
from flows.nodes import in_order
from flows.recipe.model import Recipe, Tokenizer
from flows.recipe.variants import Variant
from flows.token_graph import token_steps
from storage.downloads import Download
from storage.listings import Listing
from storage.snapshots import Snapshot
from storage.steps import Step, leaves
from storage.workspace import Workspace
from training.settings import ADOPT, AdoptSettings


class Additions:
    def __init__(
        self, recipe: Recipe, variants: Mapping[str, Variant], workspace: Workspace, data: Snapshot | None = None
    ) -> None:
        stored = data.outputs["splits"] if data else {}
        defined = {one["name"]: one["definition"] for one in (data.credits if data else []) if one.get("definition")}
        late = [
            task
            for task in (recipe.tasks if data else ())
            if task.name not in stored or defined.get(task.name, task.definition) != task.definition
        ]
        held_out = [parts for splits in stored.values() for split, parts in splits.items() if split != "train"]
        tasks = tuple(task.model_copy(update={"pretrain": False}) for task in late)
        keys: dict[str, Any] = {**recipe.part(Recipe), "sources": (), "tasks": tasks, "tokenizer": Tokenizer()}
        self._recipe = Recipe.model_construct(**keys)
        self._graph, self._locator = DataGraph(self._recipe, workspace, leaves(held_out)), Locator(recipe, workspace)
        self.late_tasks = [task.name for task in late]
        languages = tuple(sorted(recipe.languages))
        self.checkpoints = {
            name: Step(
                ADOPT,
                name,
                AdoptSettings(languages=languages, normaliser=variant.normaliser),
                {"files": self._locator.checkpoint(given)},
                {"name": shown(given)},
            )
            for name, variant in variants.items()
            if (given := variant.checkpoint)
        }

    @property
    def listings(self) -> list[Listing]:
        return [*self._graph.listings, *self._locator.listings]

    def files(self) -> list[Download | Listing]:
        """All that is remote."""
        return [*self._graph.files(), *(n for n in in_order(self.checkpoints) if isinstance(n, Download | Listing))]

    def extend(self, data: Snapshot) -> Snapshot:
        """With steps for the late tasks, which use its tokenizer."""
        outputs = data.outputs | {"splits": data.outputs["splits"] | self._graph.shards()["splits"]}
        kept = [one for one in data.credits if not (one.get("definition") and one["name"] in self.late_tasks)]
        extended = Snapshot(data.description, outputs, [*kept, *credits_of(self._recipe.tasks)])
        late = token_steps(self._recipe, extended, outputs["tokenizer"], tokens=outputs["tokens"])["translation"]
        outputs["translation"] = outputs["translation"] | late
        return extended


def shown(checkpoint: str) -> str:
    """A folder goes by its name alone."""
    return Path(checkpoint).name if Path(checkpoint).is_absolute() else checkpoint
