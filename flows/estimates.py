"""Rough disk space and GPU hours for the steps that are still to be built."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from corpora.formats import archive_type, is_compressed
from evaluation.settings import CLASSIFY, FIND_SPANS, FINETUNE
from flows.nodes import Results
from flows.recipe.model import Recipe
from storage.steps import Step
from training.settings import PRETRAIN, Optimisation
from training.sizes import EncoderShape, Schedule, Shape, choose_size, planned_tokens, presets_for

UNPACKED = 3
"""Bytes of text for each compressed byte."""
BYTES_PER_TOKEN, TOKENS_PER_SENTENCE, USUAL_VOCABULARY = 4, 25, 28_000
BYTES_PER_QUESTION, PUBLISHED_VOCABULARY = 1000, 64_000
H100_FLOPS = 350e12
"""About what the paper's model reaches."""
CHECKPOINT_COPIES = 4
"""The weights, the best weights and Adam's two moments."""

Described = Mapping[str, Any]
"""A source or task as `plan` describes it."""


def estimate(
    recipe: Recipe, plan: Mapping[str, Any], data: Mapping[str, Any], jobs: Sequence[Step], built: Results
) -> dict[str, Any]:
    """`data` holds the steps of a snapshot. Counts are real where those are built, and guessed from sizes elsewhere."""

    def at_hand(node: Any) -> Any:
        return built.get(node) if isinstance(node, Step) else node

    texts = [source for source in plan["sources"] if source["kind"] != "dictionary"]
    kept, made = _kept_bytes(recipe, texts), 0
    counts = []
    for source in texts:
        size, tokens = kept[source["name"]], at_hand(data.get("tokens", {}).get(source["name"]))
        made += (not at_hand(data["text"].get(source["name"]))) * (max(_text_bytes(source), size) + size) + (
            not tokens
        ) * size
        guess = size // BYTES_PER_TOKEN
        counts.append(
            tokens.facts if tokens else {"tokens": {"": guess}, "sentences": {"": guess // TOKENS_PER_SENTENCE}}
        )
    total = sum(sum(facts["tokens"].values()) for facts in counts)
    presets = presets_for(recipe.pretraining)
    preset = presets[model_size := choose_size(recipe.model, total, presets)]
    shape = (EncoderShape if recipe.method == "araelectra" else Shape).of(recipe.model, preset)
    tokenizer = at_hand(data.get("tokenizer"))
    usual = PUBLISHED_VOCABULARY if recipe.tokenizer.vocabulary else USUAL_VOCABULARY
    pieces = tokenizer.facts["pieces"] if tokenizer else recipe.tokenizer.vocab_size or usual

    def hours(settings: Optimisation, tokens: float, block_tokens: int) -> float:
        flops: float = shape.flops_per_token(0 if isinstance(shape, EncoderShape) else pieces, block_tokens)
        if isinstance(shape, EncoderShape) and settings is recipe.pretraining:
            predicted = recipe.detection.mask_ratio * pieces
            flops = shape.pretraining_flops(shape.generator(recipe.detection), predicted, block_tokens)
        return min(tokens * flops / H100_FLOPS / 3600, settings.hours or 1e9)

    pending = [job for job in jobs if job not in built and job.stage.name in (PRETRAIN.name, FINETUNE.name)]
    pretrainings = sum(bool(getattr(job.settings, "objectives", ())) for job in pending)
    finetunings = sum(job.stage is FINETUNE for job in pending)
    seen = planned_tokens(recipe.model, recipe.pretraining, counts)
    pairs = max(
        [_text_bytes(task) // (2 * BYTES_PER_TOKEN * TOKENS_PER_SENTENCE) or 10**6 for task in plan["tasks"]] or [1]
    )
    tuning = Schedule.of(recipe.finetuning, preset.finetuning, pairs, pairs * TOKENS_PER_SENTENCE)
    tuned = tuning.steps * tuning.blocks_per_step * TOKENS_PER_SENTENCE
    classifiers = sum(job.stage is CLASSIFY for job in pending)
    labelling = Schedule.of(recipe.classification, preset.classification, pairs, 2 * pairs * TOKENS_PER_SENTENCE)
    labelled = labelling.steps * labelling.blocks_per_step * 2 * TOKENS_PER_SENTENCE
    answering = recipe.answering
    searches = sum(job.stage is FIND_SPANS for job in pending) * (
        1 if answering.learning_rate else len(answering.learning_rates) or 3
    )
    windows = max([_text_bytes(task) // BYTES_PER_QUESTION or 50_000 for task in plan["tasks"]] or [1])
    reading = Schedule.of(answering, preset.classification, windows, windows * answering.max_tokens)
    read = reading.steps * reading.blocks_per_step * answering.max_tokens
    copies = len(pending) + finetunings + bool(pending) * CHECKPOINT_COPIES * (recipe.training.checkpoints_kept + 1)
    return {
        "size": model_size,
        "pretraining_tokens": seen,
        "gpu_hours": {
            "pretraining": pretrainings
            * hours(recipe.pretraining, seen, recipe.pretraining.block_tokens or preset.block_tokens),
            "finetuning": finetunings * hours(recipe.finetuning, tuned, TOKENS_PER_SENTENCE),
            "classification": classifiers * hours(recipe.classification, labelled, 2 * TOKENS_PER_SENTENCE),
            "answering": searches * hours(answering, read, answering.max_tokens),
        },
        "disk_bytes": {
            "downloads": plan["to_fetch"]["known_bytes"],
            "corpus": made,
            "models": copies * 4 * shape.weights(pieces),
        },
        "unsized_sources": [source["name"] for source in texts if source["bytes"] is None],
    }


def _text_bytes(described: Described) -> int:
    names = [name.partition("?")[0] for name in described["urls"] + described["paths"]]
    packed = any(is_compressed(name) or archive_type(name) or name.endswith(".parquet") for name in names)
    return int(described["bytes"] or 0) * (UNPACKED if packed else 1)


def _kept_bytes(recipe: Recipe, sources: Sequence[Described]) -> dict[str, int]:
    """A source of unknown size is taken to fill its cap."""
    groups: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for source in sources:
        limits = [_text_bytes(source), source["cap"], recipe.cap(tuple(source["languages"]))]
        groups[tuple(sorted(source["languages"]))][source["name"]] = min(filter(None, limits), default=0)
    return {
        name: size * min(recipe.cap(languages) or total, total) // max(total, 1)
        for languages, sizes in groups.items()
        for total in [sum(sizes.values())]
        for name, size in sizes.items()
    }
