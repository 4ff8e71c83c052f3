"""The systems that a run trains and compares."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self, TypeVar

from pydantic import BeforeValidator, model_validator

from storage.settings import Settings, Strings, as_list, merged
from training.settings import Classification, Finetuning, Objective, Optimisation, Pretraining
from training.sizes import SCRATCH_STEPS

HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w./-]*))?")
DEFAULT_VARIANT = "paradise"
BUILT_IN_VARIANTS: dict[str, dict[str, Any]] = {
    DEFAULT_VARIANT: {},
    "no-dictionary": {"objectives": ("mono", "bitext")},
    "only-dictionary": {"objectives": ("mono", "dict")},
    "mbart": {"objectives": ("mono",)},
    "random": {"objectives": ()},
}
_BUDGET = {"steps", "blocks_per_step", "block_tokens", "max_sentences", "max_epochs", "hours"}

Options = TypeVar("Options", bound=Optimisation)


class Variant(Settings):
    objectives: Annotated[tuple[Objective, ...], BeforeValidator(as_list)] = ("mono", "dict", "bitext")
    """With a checkpoint, by default none."""
    sources: Strings = ("*",)
    """The names of the text sources to pretrain on. `*` stands for any characters."""
    without: Strings = ()
    checkpoint: str | None = None
    """A folder, or a Hugging Face name with an optional `@revision`, to start from."""
    pretraining: Pretraining = Pretraining()
    """The keys that are given here, and under the next two, replace the recipe's."""
    finetuning: Finetuning = Finetuning()
    classification: Classification = Classification()

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {"objectives": (), **data} if data.get("checkpoint") else data

    @model_validator(mode="after")
    def _shares_the_budget(self) -> Self:
        for key in sorted(self.pretraining.model_fields_set & _BUDGET):
            raise ValueError(f"all variants share one budget. Set `pretraining.{key}` for the whole recipe.")
        return self

    @property
    def is_random(self) -> bool:
        return not (self.objectives or self.checkpoint)

    def uses(self, name: str, kind: str) -> bool:
        """Whether it pretrains on a source."""
        wanted = {"mono": {"mono", "dict"}, "bitext": {"bitext"}}.get(kind, set()) & set(self.objectives)
        chosen, left = (any(fnmatchcase(name, one) for one in patterns) for patterns in (self.sources, self.without))
        return bool(wanted) and chosen and not left

    def pretraining_over(self, recipe: Pretraining, seed: int | None) -> Pretraining:
        """The recipe's rate is meant for new weights, and would undo a checkpoint's."""
        return _over(recipe, {"learning_rate": None} if self.checkpoint else {}, self.pretraining, seed)

    def tuning_over(self, recipe: Options, pretraining: Pretraining, seed: int | None) -> Options:
        """Random weights take pretraining's rate and more steps, or the baseline would be far from converged."""
        changes: dict[str, Any] = {}
        if self.is_random:
            longer = {
                key: value and SCRATCH_STEPS * value
                for key in ("steps", "max_epochs")
                for value in [getattr(recipe, key)]
            }
            changes = {**longer, "learning_rate": pretraining.learning_rate}
        return _over(recipe, changes, self.finetuning if isinstance(recipe, Finetuning) else self.classification, seed)


def _over(recipe: Options, changes: dict[str, Any], own: Optimisation, seed: int | None) -> Options:
    keys = merged(recipe.model_dump() | changes, own.model_dump(exclude_unset=True))
    return type(recipe)(**keys | ({} if seed is None else {"seed": seed}))
