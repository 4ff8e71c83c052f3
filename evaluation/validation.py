"""Greedy BLEU on validation data, during fine-tuning. Validation loss turns upwards long before BLEU stops rising."""

from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import torch

from corpora.pieces import Pieces
from evaluation.decoding import Translator
from evaluation.scores import bleu
from evaluation.settings import Decoding
from training.batches.maker import BatchMaker, Stream
from training.hardware import Hardware

PAIRS, MIN_PAIRS_EACH = 1000, 200


def validation_bleu(
    streams: Sequence[Stream], pieces: Pieces, export: Callable[[Path], None], work: Path, hardware: Hardware
) -> dict[str, float]:
    """The mean over the directions. The leader decodes what `export` writes, and every rank gets the figure."""
    scores = []
    if hardware.team.leads:
        torch.cuda.empty_cache()
        with TemporaryDirectory(dir=work) as scratch:
            export(Path(scratch))
            for stream in streams:
                batch = BatchMaker([stream], None, 0).batch(
                    0, min(stream.size, max(PAIRS // len(streams), MIN_PAIRS_EACH))
                )
                sources, references = (
                    [pieces.decode(row[:-2].tolist()) for row in side] for side in (batch.source, batch.target)
                )
                source, target = stream.name.partition("/")[2].split("-")
                translator = Translator(Path(scratch), source, target, Decoding(beam=1), hardware.device.type)
                scores.append(bleu(translator.translate(sources), references, target))
    return {"bleu": hardware.team.leaders(fmean(scores or [0]))}
