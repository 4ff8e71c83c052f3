"""The systems that a run trains and compares."""

import re
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, model_validator

from corpora.settings import Normaliser
from storage.settings import Settings, Strings, as_list, merged, optional
from training.settings import (
    Answering,
    Classification,
    EncoderObjective,
    Finetuning,
    Objective,
    Optimisation,
    Pretraining,
)
from training.sizes import SCRATCH_STEPS

HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w./-]*))?")
Method = Literal["paradise", "araelectra"]
_PUBLISHERS_KEYS: dict[str, dict[str, Any]] = {
    r"aubmindlab/(bert-(base|large)-arabertv02|araelectra-[\w-]+)": {"normaliser": "arabert"},
    r"aubmindlab/bert-(base|large)-arabert(v01|v2|v02-twitter)?": {"normaliser": "arabert", "comparable": False},
}
"""AraBERT v1 and v2 need Farasa's segmentation. v0.1 and the Twitter models have rules of their own."""


def _publishers_keys(checkpoint: Any) -> dict[str, Any]:
    name = str(checkpoint).partition("@")[0]
    return next((keys for pattern, keys in _PUBLISHERS_KEYS.items() if re.fullmatch(pattern, name)), {})


_RIVALS = {
    "arabert-v0.1": "aubmindlab/bert-base-arabertv01",
    "arabert-v1": "aubmindlab/bert-base-arabert",
    "arabert-v0.2-base": "aubmindlab/bert-base-arabertv02",
    "arabert-v2-base": "aubmindlab/bert-base-arabertv2",
    "arabert-v0.2-large": "aubmindlab/bert-large-arabertv02",
    "arabert-v2-large": "aubmindlab/bert-large-arabertv2",
    "arabic-bert-base": "asafaya/bert-base-arabic",
    "arabic-bert-large": "asafaya/bert-large-arabic",
    "arabic-albert-base": "asafaya/albert-base-arabic",
    "arabic-albert-large": "asafaya/albert-large-arabic",
    "arabic-albert-xlarge": "asafaya/albert-xlarge-arabic",
    "published-araelectra": "aubmindlab/araelectra-base-discriminator",
    "mbert": "google-bert/bert-base-multilingual-cased",
}
"""AraELECTRA's Table 1, and multilingual BERT."""
BUILT_IN_VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    "paradise": {
        "paradise": {},
        "no-dictionary": {"objectives": ("mono", "bitext")},
        "only-dictionary": {"objectives": ("mono", "dict")},
        "mbart": {"objectives": ("mono",)},
        "random": {"objectives": ()},
    },
    "araelectra": {
        "araelectra": {"objectives": ("detection",)},
        "mlm": {"objectives": ("mlm",)},
        "random": {"objectives": ()},
        **{name: {"checkpoint": hub, **_publishers_keys(hub)} for name, hub in _RIVALS.items()},
    },
}
"""By method. The default variant has its method's name."""
_BUDGET = {"steps", "blocks_per_step", "block_tokens", "max_sentences", "max_epochs", "hours"}


def over_built_in(method: str, name: str, keys: Any) -> Any:
    """A built-in name keeps what is not given, and a new one starts from the default variant."""
    known = BUILT_IN_VARIANTS.get(method, {})
    base = known.get(name, known.get(method, {}))
    if method == "araelectra" and isinstance(keys, dict) and keys.get("checkpoint"):
        base = {**base, "objectives": ()}
    return merged(base, keys)


class Variant(Settings):
    objectives: Annotated[tuple[Literal[Objective, EncoderObjective], ...], BeforeValidator(as_list)] = (
        "mono",
        "dict",
        "bitext",
    )
    """With a checkpoint, by default none."""
    sources: Strings = ("*",)
    """The names of the text sources to pretrain on. `*` stands for any characters."""
    without: Strings = ()
    """Those to leave out."""
    checkpoint: str | None = None
    """A folder, or a Hugging Face name with an optional `@revision`, to start from."""
    normaliser: Literal[Normaliser, "none"] | None = optional()
    """The checkpoint's preprocessing. By default that which its folder names, or its publisher uses."""
    comparable: bool = optional(True)
    """False marks a checkpoint whose own preprocessing is not at hand."""
    pretraining: Pretraining = Pretraining()
    """The keys that are given here, and under the next three, replace the recipe's."""
    finetuning: Finetuning = Finetuning()
    """For translation tasks."""
    classification: Classification = Classification()
    """For classification tasks."""
    answering: Answering = optional(Answering())
    """For `qa` tasks."""

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        checkpoint = data.get("checkpoint")
        return {"objectives": (), **_publishers_keys(checkpoint), **data} if checkpoint else data

    @model_validator(mode="after")
    def _shares_the_budget(self) -> Self:
        for key in sorted(self.pretraining.model_fields_set & _BUDGET):
            raise ValueError(f"all variants share one budget. Set `pretraining.{key}` for the whole recipe.")
        if self.normaliser and not self.checkpoint:
            raise ValueError("`normaliser` is for a `checkpoint`. The other variants share `tokenizer.normaliser`.")
        return self

    def check_method(self, name: str, method: Method) -> None:
        allowed = get_args(Objective if method == "paradise" else EncoderObjective)
        for objective in (objective for objective in self.objectives if objective not in allowed):
            raise ValueError(f"{name}'s objective '{objective}' is not one of {method}'s: {', '.join(allowed)}.")
        if method == "araelectra" and len(set(self.objectives)) > (not self.checkpoint):
            raise ValueError(f"{name} has too many `objectives`: an encoder takes one, and a `checkpoint` none.")
        if method == "araelectra" and "noise" in self.pretraining.model_fields_set:
            raise ValueError(f"{name}'s `pretraining.noise` is for the method paradise.")

    @property
    def is_random(self) -> bool:
        return not (self.objectives or self.checkpoint)

    def uses(self, name: str, kind: str) -> bool:
        """Whether it pretrains on a source."""
        wanted = {"mono": {"mono", "dict", *get_args(EncoderObjective)}, "bitext": {"bitext"}}.get(kind, set()) & set(
            self.objectives
        )
        chosen, left = (any(fnmatchcase(name, one) for one in patterns) for patterns in (self.sources, self.without))
        return bool(wanted) and chosen and not left

    def pretraining_over(self, recipe: Pretraining, seed: int | None) -> Pretraining:
        """The recipe's rate is meant for new weights, and would undo a checkpoint's."""
        return _over(recipe, {"learning_rate": None} if self.checkpoint else {}, self.pretraining, seed)

    def tuning_over[Options: Optimisation](
        self, recipe: Options, pretraining: Pretraining, seed: int | None
    ) -> Options:
        """Random weights take pretraining's rate and more steps, or the baseline would be far from converged."""
        changes: dict[str, Any] = {}
        if self.is_random:
            longer = {
                key: value and SCRATCH_STEPS * value
                for key in ("steps", "max_epochs")
                for value in [getattr(recipe, key)]
            }
            changes = longer | ({} if isinstance(recipe, Answering) else {"learning_rate": pretraining.learning_rate})
        own = next(one for one in (self.finetuning, self.classification, self.answering) if type(one) is type(recipe))
        if isinstance(own, Answering) and own.learning_rates:
            changes["learning_rate"] = None
        return _over(recipe, changes, own, seed)


def _over[Options: Optimisation](
    recipe: Options, changes: dict[str, Any], own: Optimisation, seed: int | None
) -> Options:
    keys = merged(recipe.model_dump() | changes, own.model_dump(exclude_unset=True))
    return type(recipe)(**keys | ({} if seed is None else {"seed": seed}))
