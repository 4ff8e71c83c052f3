"""The translation fine-tuning job. The weights that are kept are chosen on the tasks' validation sets."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from corpora.pieces import load_pieces
from corpora.shards import Split
from corpora.vocabulary import Vocabulary
from evaluation.decoding import convert, converted_folder
from evaluation.settings import Direction, FinetuneSettings
from evaluation.validation import validation_bleu
from storage.steps import Output
from training.batches.maker import MAX_POSITIONS, BatchMaker, Stream
from training.fairseq.engine import trainer_for
from training.hardware import Hardware
from training.models import load_model, note_growth, save_model
from training.seq2seq import Seq2Seq
from training.settings import Runtime
from training.sizes import PRESETS, Schedule
from training.streams import Packing, require_blocks

Sets = dict[Direction, dict[tuple[str, Split], Output]]
"""For each direction, its token shards by their digest and the split to take."""


def finetune(
    folder: Path,
    work: Path,
    settings: FinetuneSettings,
    pretrained: Output,
    tokenizer: Output,
    train: list[list[Output]],
    valid: list[Output | None],
    runtime: Runtime,
) -> dict[str, Any]:
    """`train` and `valid` go with the directions. Without `valid`, the rows held out of `train` serve."""
    options, vocabulary, packing = settings.finetuning, Vocabulary.of(tokenizer), Packing(work, MAX_POSITIONS, 1)
    training: Sets = defaultdict(dict)
    checking: Sets = defaultdict(dict)
    for direction, sources, own in zip(settings.directions, train, valid, strict=True):
        training[direction] |= {(source.digest, "train"): source for source in sources}
        checking[direction] |= {(own.digest, "train"): own} if own else {(s.digest, "valid"): s for s in sources}

    def streams(sets: Sets, alpha: float) -> list[Stream]:
        found = []
        for direction, sources in sets.items():
            name, (source_tag, target_tag) = "-".join(direction), map(vocabulary.tag, direction)
            parts = [part for (_, split), one in sources.items() for part in packing.parts([one], split)[0][name]]
            found.append(Stream(f"translation/{name}", 1, parts, source_tag, target_tag))
        return [replace(stream, weight=stream.size**alpha) for stream in found]

    pairs, held_out = streams(training, settings.alpha), streams(checking, 1)
    require_blocks(pairs, MAX_POSITIONS)
    size, checked = (sum(stream.size for stream in group) for group in (pairs, held_out))
    tokens = sum(len(part.target) for stream in pairs for part in stream.parts)
    preset = PRESETS[pretrained.facts["size"]]
    budget = preset.from_scratch(preset.finetuning) if settings.from_scratch else preset.finetuning
    schedule, model = Schedule.of(options, budget, size, tokens), load_model(pretrained.path)
    hardware, maker = Hardware.choose(runtime, model.config.d_model), BatchMaker(pairs, None, options.seed)
    objective = Seq2Seq(model, maker, schedule.blocks_per_step, options, hardware, tokens // size)
    checker = objective.held_out(BatchMaker(held_out, None, seed=0), checked) if checked else None
    names = list(map("-".join, training))
    model.config.starts_with_bos, model.config.directions = False, names
    note_growth(model.config, pairs)

    def export(into: Path) -> None:
        save_model(model, tokenizer.path, into, None if pairs[1:] else (pairs[0].source_tag, pairs[0].target_tag))
        convert(into, converted_folder(into))

    scored = [stream for stream in held_out if stream.size]
    judge = partial(validation_bleu, scored, load_pieces(tokenizer), export, work, hardware)
    facts = trainer_for(settings.engine)(objective, schedule, options, runtime).run(
        work, checker, "loss", judge if checker else None, "bleu"
    )
    if hardware.team.leads:
        export(folder)
    left_out = {
        name: count
        for name, sources in zip(names, training.values(), strict=True)
        if (count := packing.parts(list(sources.values()), "train")[1].get(name))
    }
    return {**facts, "pairs": size, "pairs_too_long": left_out}
