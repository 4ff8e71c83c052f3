"""The pretraining job: PARADISE's objectives, or any subset of them, on a new MBart or a published one."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from corpora.vocabulary import Vocabulary
from corpora.weights import sampling_weights
from storage.errors import UserError
from storage.steps import Output
from training.batches.maker import BatchMaker
from training.fairseq.engine import trainer_for
from training.hardware import Hardware
from training.models import load_model, new_model, note_growth, save_model
from training.seq2seq import Seq2Seq
from training.settings import PretrainSettings, Runtime
from training.sizes import PRESETS, Schedule, choose_size, planned_tokens
from training.streams import Packing, load_noise, pretraining_streams, replacement_rates, require_blocks
from training.team import Team


@dataclass(frozen=True)
class Data:
    train: BatchMaker
    valid: BatchMaker | None
    facts: dict[str, Any]


def pretrain(
    folder: Path,
    work: Path,
    settings: PretrainSettings,
    tokenizer: Output,
    sources: list[Output],
    lexicon: Output | None,
    corpus: list[Output],
    checkpoint: Output | None,
    runtime: Runtime,
) -> dict[str, Any]:
    """The size and the budget follow from `corpus`, all of the recipe's text, so that all variants share them."""
    options = settings.pretraining
    size = choose_size(settings.model, sum(sum(source.facts["tokens"].values()) for source in corpus))
    preset = PRESETS[size]
    if checkpoint:
        model, size = load_model(checkpoint.path), checkpoint.facts["size"]
        vars(model.config).pop("directions", None)
    else:
        model = new_model(settings.model, preset, Vocabulary.of(tokenizer), options.seed)
    facts: dict[str, Any] = {"size": size, "parameters": model.num_parameters()}
    if settings.objectives:
        packing = Packing(work, options.block_tokens or preset.block_tokens, options.max_sentences)
        data = load_data(settings, packing, tokenizer, sources, lexicon)
        note_growth(model.config, data.train.streams)
        blocks, tokens = packing.epoch(corpus)
        rate = PRESETS[size].finetuning.learning_rate if checkpoint else preset.pretraining.learning_rate
        schedule = Schedule.of(options, replace(preset.pretraining, learning_rate=rate), blocks, tokens)
        hardware = Hardware.choose(runtime, model.config.d_model)
        objective = Seq2Seq(model, data.train, schedule.blocks_per_step, options, hardware, tokens // blocks)
        held_out = objective.held_out(data.valid, schedule.validation_blocks) if data.valid else None
        facts["block_tokens"] = packing.block_tokens
        facts |= data.facts | trainer_for(settings.engine)(objective, schedule, options, runtime).run(work, held_out)
    if Team.current().leads:
        model.config.starts_with_bos = bool(settings.objectives)
        save_model(model, tokenizer.path, folder)
    return facts


def load_data(
    settings: PretrainSettings, packing: Packing, tokenizer: Output, sources: list[Output], lexicon: Output | None
) -> Data:
    options, vocabulary = settings.pretraining, Vocabulary.of(tokenizer)
    covered = list(lexicon.facts["entries"]) if lexicon else []
    counts = [source.facts for source in sources]
    budget = planned_tokens(settings.model, options, counts)
    weights = sampling_weights(
        settings.sampling, [facts["tokens"] for facts in counts], covered, settings.objectives, budget
    )
    if not any(weights["tasks"].values()):
        raise UserError(
            f"The sources give no data for the objectives {', '.join(settings.objectives)}. "
            "Add a source of that kind, or choose another --variant."
        )
    noise = load_noise(options.noise, tokenizer, lexicon if weights["tasks"]["dict"] else None)
    (parts, left_out), (held_out, _) = packing.parts(sources, "train"), packing.parts(sources, "valid")
    train, valid = (
        pretraining_streams(split, weights, vocabulary, options.noise, covered) for split in (parts, held_out)
    )
    require_blocks(train, packing.block_tokens)
    maker = BatchMaker(train, noise, options.seed)
    facts = {"weights": weights, "pairs_too_long": left_out, "replaced_words": replacement_rates(maker)}
    return Data(maker, BatchMaker(valid, noise, seed=0) if any(stream.size for stream in valid) else None, facts)
