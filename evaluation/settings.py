"""The settings of fine-tuning jobs and evaluation, and the stages' identities. Importing this does not load torch."""

from typing import Annotated, Literal

from pydantic import Field

from corpora.languages import Language
from storage.settings import Settings, Share, optional
from storage.steps import Stage
from training.settings import Answering, Classification, Engine, Finetuning, Head, Spans

_TORCH = ("torch", "transformers")
_SCORERS = ("sacrebleu", "sacremoses", "indic-nlp-library", "mecab-python3", "ipadic", "pythainlp")
FINETUNE = Stage("finetune", 4, "evaluation.finetuning:finetune", (*_TORCH, "ctranslate2"), job=True, lasting=True)
EVALUATE = Stage("evaluate", 2, "evaluation.translation:evaluate", ("ctranslate2", *_SCORERS), job=True)
# The task heads' jobs go by the same names, and so by the same deployments.
CLASSIFY = Stage("finetune", 1, "evaluation.classification:finetune_classifier", _TORCH, job=True, lasting=True)
LABEL = Stage("evaluate", 1, "evaluation.classification:evaluate_classifier", _TORCH, job=True)
FIND_SPANS = Stage("finetune", 1, "evaluation.answering:finetune_answerer", _TORCH, job=True, lasting=True)
ANSWER = Stage("evaluate", 1, "evaluation.answering:evaluate_answerer", _TORCH, job=True)

VALIDATION_SHARE, MAX_VALIDATION_ROWS = 0.1, 2500
"""Of a task head's training rows, for a task that has no validation set."""

Direction = tuple[Language, Language]


class Decoding(Settings):
    beam: Annotated[int, Field(ge=1, le=100)] = 5
    """With 1 the search is greedy."""
    length_penalty: float = 1.0
    """A hypothesis scores its log-probability over its length to this power."""


class FinetuneSettings(Settings):
    directions: tuple[Direction, ...]
    """One for each set of training data."""
    finetuning: Finetuning
    from_scratch: bool
    alpha: Share = 1
    """A direction is drawn by its pairs to this power."""
    engine: Engine = optional("torch")


class EvaluateSettings(Settings):
    direction: Direction
    decoding: Decoding


class ClassifySettings(Settings):
    head: Head
    labels: tuple[str, ...]
    classification: Classification
    from_scratch: bool


class LabelSettings(Settings):
    labels: tuple[str, ...]
    max_tokens: int


class SpanSettings(Settings):
    answering: Answering
    start: Literal["pretrained", "random", "checkpoint"]


class AnswerSettings(Settings):
    spans: Spans
