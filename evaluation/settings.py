"""The settings of fine-tuning jobs and evaluation, and the stages' identities. Importing this does not load torch."""

from typing import Annotated

from pydantic import Field

from corpora.languages import Language
from storage.settings import Settings
from storage.steps import Stage
from training.settings import Finetuning

FINETUNE = Stage("finetune", 2, "evaluation.finetuning:finetune", ("torch", "transformers", "ctranslate2"), job=True)
EVALUATE = Stage("evaluate", 1, "evaluation.translation:evaluate", ("ctranslate2", "sacrebleu"), job=True)
PREDICTIONS = "hyp.txt"


class Decoding(Settings):
    beam: Annotated[int, Field(ge=1, le=100)] = 5
    length_penalty: float = 1.0
    """A hypothesis scores its log-probability over its length to this power."""


class FinetuneSettings(Settings):
    direction: tuple[Language, Language]
    finetuning: Finetuning


class EvaluateSettings(Settings):
    direction: tuple[Language, Language]
    decoding: Decoding
