"""The encoder's pretraining job: replaced token detection, or a masked language model at the same compute."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import ElectraConfig, ElectraForMaskedLM, ElectraForPreTraining

from corpora.vocabulary import copy_tokenizer
from corpora.weights import sampling_weights
from storage.errors import UserError
from storage.steps import Output
from training.detection import Detecting
from training.hardware import Hardware
from training.loop import Trainer
from training.neighbours import attend_to_neighbours
from training.settings import EncoderSettings, Runtime
from training.sizes import ENCODER_PRESETS, EncoderShape, Schedule, choose_size, planned_tokens
from training.streams import Packing, encoder_examples, load_masking
from training.team import Team

GENERATOR_FOLDER = "generator"


def new_models(shape: EncoderShape, generator: EncoderShape | None, seed: int, **common: Any) -> torch.nn.ModuleDict:
    """With no `generator`, a masked language model of that shape takes its place. The two share all embeddings."""

    def config(own: EncoderShape) -> Any:
        sizes = {
            "num_hidden_layers": own.layers,
            "num_attention_heads": own.heads,
            "intermediate_size": own.feed_forward,
        }
        return ElectraConfig(embedding_size=shape.width, hidden_size=own.width, **sizes, **common)

    torch.manual_seed(seed)
    models = torch.nn.ModuleDict({"discriminator": ElectraForPreTraining(config(shape))} if generator else {})
    models["generator"] = guesser = ElectraForMaskedLM(config(generator or shape))
    if generator:
        guesser.electra.embeddings = models["discriminator"].get_submodule("electra.embeddings")
        guesser.generator_lm_head.weight = guesser.electra.embeddings.word_embeddings.weight
    return models


def pretrain(
    folder: Path,
    work: Path,
    settings: EncoderSettings,
    tokenizer: Output,
    sources: list[Output],
    corpus: list[Output],
    runtime: Runtime,
) -> dict[str, Any]:
    """The size and the budget follow from `corpus`, so that all variants share them."""
    options, detection, pieces = settings.pretraining, settings.detection, tokenizer.facts["pieces"]
    size = choose_size(settings.model, sum(sum(one.facts["tokens"].values()) for one in corpus), ENCODER_PRESETS)
    preset, is_mlm = ENCODER_PRESETS[size], "mlm" in settings.objectives
    shape = EncoderShape.of(settings.model, preset)
    packing = Packing(work, options.block_tokens or preset.block_tokens, options.max_sentences)
    generator = shape.generator(detection)
    models = new_models(
        shape,
        None if is_mlm else generator,
        options.seed,
        vocab_size=pieces,
        initializer_range=0.02 * max(ENCODER_PRESETS["base"].width / shape.width, 1) ** 0.5,
        max_position_embeddings=packing.block_tokens,
        pad_token_id=tokenizer.facts["special_ids"]["pad"],
        languages=tokenizer.facts["settings"]["languages"],
    )
    main: Any = models["generator" if is_mlm else "discriminator"]
    if size != "base" if detection.neighbours is None else detection.neighbours:
        attend_to_neighbours(main.electra)
    facts: dict[str, Any] = {"size": size, "parameters": main.num_parameters(), "block_tokens": packing.block_tokens}
    for name in settings.objectives:
        counts = [source.facts for source in sources]
        budget = planned_tokens(settings.model, options, counts)
        weights = sampling_weights(settings.sampling, [one["tokens"] for one in counts], (), ["mono"], budget)
        masking = load_masking(name, detection, tokenizer, packing.block_tokens)
        train = encoder_examples(name, packing.parts(sources, "train")[0], weights["languages"], masking, options.seed)
        valid = encoder_examples(name, packing.parts(sources, "valid")[0], weights["languages"], masking, 0)
        if not train:
            raise UserError("The sources give no monolingual text. Add a `mono` source, or choose another --variant.")
        schedule = Schedule.of(options, preset.pretraining, *packing.epoch(corpus))
        objective = Detecting(
            models, train, schedule.blocks_per_step, options, Hardware.choose(runtime, shape.width), detection.weight
        )
        usual = shape.pretraining_flops(generator, detection.mask_ratio * pieces, packing.block_tokens)
        steps = round(schedule.steps * usual / objective.flops_per_token())
        schedule = replace(schedule, steps=steps, warmup_steps=round(options.warmup_share * steps))
        trainer = Trainer(objective, schedule, options, runtime)
        held_out = objective.held_out(valid, schedule.validation_blocks) if valid else None
        judge = partial(held_out.judge, trainer.passes.micro_tokens) if held_out and not is_mlm else None
        # Detection's loss rises as the generator improves, so the last weights are kept.
        facts |= {"weights": weights, **trainer.run(work, held_out, "loss", judge, "" if is_mlm else "step")}
    if Team.current().leads:
        saved = {folder: main}
        if "detection" in settings.objectives:
            saved[folder / GENERATOR_FOLDER] = models["generator"]
        for place, model in saved.items():
            model.save_pretrained(place)
            copy_tokenizer(tokenizer.path, place)
    return facts
