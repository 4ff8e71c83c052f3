"""The translation fine-tuning job. The weights that are kept are chosen on the task's validation set."""

from pathlib import Path
from typing import Any

from corpora.shards import Split
from corpora.vocabulary import Vocabulary
from evaluation.decoding import convert, converted_folder
from evaluation.settings import FinetuneSettings
from storage.steps import Output
from training.batches.maker import MAX_POSITIONS, BatchMaker, Stream
from training.hardware import Hardware
from training.loop import Trainer
from training.models import load_model, save_model
from training.seq2seq import Seq2Seq
from training.settings import Runtime
from training.sizes import PRESETS, Schedule
from training.streams import Packing, require_blocks


def finetune(
    folder: Path,
    work: Path,
    settings: FinetuneSettings,
    pretrained: Output,
    tokenizer: Output,
    train: list[Output],
    valid: Output | None,
    runtime: Runtime,
) -> dict[str, Any]:
    """Without `valid`, the rows that tokenizing held out of `train` serve."""
    options, name, vocabulary = settings.finetuning, "-".join(settings.direction), Vocabulary.of(tokenizer)
    tags = vocabulary.tag(settings.direction[0]), vocabulary.tag(settings.direction[1])
    packing = Packing(work, MAX_POSITIONS, max_sentences=1)

    def stream(sources: list[Output], split: Split) -> Stream:
        return Stream(f"translation/{name}", 1, packing.parts(sources, split)[0][name], *tags)

    pairs, held_out = stream(train, "train"), stream([valid], "train") if valid else stream(train, "valid")
    require_blocks([pairs], MAX_POSITIONS)
    tokens = sum(len(part.target) for part in pairs.parts)
    schedule = Schedule.of(options, PRESETS[pretrained.facts["size"]].finetuning, pairs.size, tokens)
    model = load_model(pretrained.path)
    maker = BatchMaker([pairs], None, options.seed)
    hardware = Hardware.choose(runtime, model.config.d_model)
    objective = Seq2Seq(model, maker, schedule.blocks_per_step, options, hardware, tokens // pairs.size)
    checker = objective.held_out(BatchMaker([held_out], None, seed=0), held_out.size) if held_out.size else None
    facts = Trainer(objective, schedule, options, runtime).run(work, checker)
    if hardware.team.leads:
        model.config.starts_with_bos, model.config.directions = False, [name]
        save_model(model, tokenizer.path, folder, tags)
        convert(folder, converted_folder(folder))
    left_out = packing.parts(train, "train")[1].get(name)
    return {**facts, "pairs": pairs.size, "pairs_too_long": {name: left_out} if left_out else {}}
