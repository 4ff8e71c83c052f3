"""The loss of replaced token detection. With no discriminator it is that of a masked language model."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.attention import Packed
from training.batches.examples import DRAW, DRAWS, ORIGINAL, SEGMENT, SHOWN, ExampleMaker
from training.batches.maker import Sequences
from training.batches.micro import micro_rows
from training.encoders import EncoderForward
from training.hardware import Hardware
from training.loss import chunk_rows, cross_entropy, sample
from training.settings import Optimisation
from training.sizes import EncoderShape

AUC_BINS, AUC_RANGE = 2**16, 16
"""Logits are counted in bins, which ranks can add up."""


class Micro(NamedTuple):
    shown: Packed
    originals: Tensor
    segments: Tensor
    picked: Tensor
    draws: Tensor
    streams: Tensor
    gain: Tensor
    """The whole step's tokens for each picked one, so that a mean over all tokens is one over the picked."""


class Outcome(NamedTuple):
    guessing: Tensor
    """The generator's loss at each picked token."""
    replaced: Tensor
    logits: Tensor | None


@dataclass(frozen=True)
class Detecting:
    model: Any
    """A `ModuleDict` with a `generator` and perhaps a `discriminator`."""
    maker: ExampleMaker
    blocks_per_step: int
    settings: Optimisation
    hardware: Hardware
    weight: float

    @property
    def names(self) -> list[str]:
        return [stream.name for stream in self.maker.blocks.streams]

    @property
    def shapes(self) -> list[EncoderShape]:
        """The discriminator's comes first."""
        configs = [self.model[name].config for name in sorted(self.model)]
        return [
            EncoderShape(c.num_hidden_layers, c.hidden_size, c.num_attention_heads, c.intermediate_size)
            for c in configs
        ]

    def flops_per_token(self) -> float:
        (main, *generator), masking = self.shapes, self.maker.masking
        return main.pretraining_flops(next(iter(generator), None), masking.ratio * masking.pieces, masking.block_tokens)

    def memory_for(self, micro_tokens: int) -> float:
        shape, masking, device = self.shapes[0], self.maker.masking, self.hardware.device.type
        scores = shape.heads * masking.block_tokens if device == "cpu" else 0
        values = (8 * shape.width + 2 * shape.feed_forward + scores) * self.hardware.dtype.itemsize + 16 * shape.width
        logits = 8 * min(chunk_rows(masking.pieces, device), masking.ratio * micro_tokens)
        return micro_tokens * shape.layers * values + masking.pieces * (logits + 4 * shape.width) + 2 * shape.weights(0)

    def held_out(self, maker: ExampleMaker, blocks: int) -> Detecting:
        """The same loss on other data, without dropout. Its step 0 is the first `blocks` blocks."""
        plain, eager = Optimisation(dropout=0, attention_dropout=0), replace(self.hardware, compiled=False)
        return replace(self, maker=maker, blocks_per_step=blocks, settings=plain, hardware=eager)

    def prepare(self, step: int, micro_tokens: int) -> list[Micro]:
        examples, streams = self.maker.batch(step * self.blocks_per_step, self.blocks_per_step)
        gain = torch.tensor(len(examples.tokens) / max(int((examples.tokens[:, DRAW] >= 0).sum()), 1))
        first, count = self.hardware.team.share(0, self.blocks_per_step)
        lengths, micros = np.diff(examples.offsets), []
        head_widths = [shape.width // shape.heads for shape in self.shapes]
        for part in micro_rows(lengths[first : first + count], micro_tokens) if count else ():
            rows = first + part
            taken, cuts = examples.take(rows), self.hardware.attention_cuts(lengths[rows], *head_widths)
            columns = taken.tokens.astype(np.int64).T.copy()
            picked = np.flatnonzero(columns[DRAW] >= 0)
            draws = (columns[DRAW, picked] / DRAWS).astype(np.float32)
            arrays = columns[ORIGINAL], columns[SEGMENT], picked, draws, np.repeat(streams[rows], lengths[rows])
            shown = Packed.of(Sequences(columns[SHOWN], taken.offsets), cuts)
            micros.append(Micro._make([shown, *map(torch.from_numpy, arrays), gain]))
        return micros

    def losses(self, micro: Micro, scale: Tensor | None) -> tuple[Tensor, Tensor]:
        outcome, losses = self.outcome(micro, scale), torch.zeros_like(micro.originals, dtype=torch.float32)
        if outcome.logits is not None:
            losses = functional.binary_cross_entropy_with_logits(
                outcome.logits, outcome.replaced.float(), reduction="none"
            )
            losses = self.weight * losses
            if losses.requires_grad:
                (losses.sum() * (1 if scale is None else scale)).backward()
        return losses.detach().index_add(0, micro.picked, micro.gain * outcome.guessing), micro.streams

    def outcome(self, micro: Micro, scale: Tensor | None = None) -> Outcome:
        """The generator's gradient is added here, before its samples are used, so none can pass through them."""
        generator, samples, tokens = self.model["generator"], list[Tensor](), micro.originals
        guessing = torch.zeros(0, device=tokens.device)

        def draw(logits: Tensor) -> None:
            if "discriminator" in self.model:
                samples.append(sample(logits, micro.draws[sum(map(len, samples)) :][: len(logits)]))

        if len(micro.picked):
            with self.hardware.autocast():
                hidden = generator.generator_predictions(self._encode(generator, micro.shown, micro)[micro.picked])
            head, gain = generator.generator_lm_head, micro.gain if scale is None else micro.gain * scale
            labels, smoothing = tokens[micro.picked], self.settings.label_smoothing
            guessing = cross_entropy(hidden, head.weight, labels, self.hardware, smoothing, gain, head.bias, draw)
        tokens = tokens.index_put((micro.picked,), torch.cat(samples)) if samples else tokens
        if "discriminator" not in self.model:
            return Outcome(guessing, tokens != micro.originals, None)
        with self.hardware.autocast():
            hidden = self._encode(judge := self.model["discriminator"], micro.shown._replace(tokens=tokens), micro)
            logits = judge.discriminator_predictions(hidden).float()
        return Outcome(guessing, tokens != micro.originals, logits)

    def _encode(self, model: Any, packed: Packed, micro: Micro) -> Tensor:
        rates = self.settings.dropout, self.settings.attention_dropout
        return EncoderForward(model.electra, *rates, self.hardware.compiled)(packed, micro.segments)

    def judge(self, micro_tokens: int) -> dict[str, float]:
        """On step 0: the generator's loss, the share of tokens that are replaced, and how well they are detected."""
        counts, sums = torch.zeros(2 * AUC_BINS, dtype=torch.float64), torch.zeros(2, dtype=torch.float64)
        for micro in self.prepare(0, micro_tokens):
            guessing, replaced, logits = self.outcome(self.hardware.to_device(micro))
            assert logits is not None
            bins = ((logits / AUC_RANGE + 1) * (AUC_BINS / 2)).long().clamp(0, AUC_BINS - 1)
            counts += (bins + AUC_BINS * replaced).cpu().bincount(minlength=len(counts))
            sums += torch.tensor([guessing.sum().item(), len(guessing)])
        (originals, replacements), sums = self.hardware.team.add_up(counts).chunk(2), self.hardware.team.add_up(sums)
        pairs = originals.sum() * replacements.sum()
        ordered = (replacements * (originals.cumsum(0) - originals / 2)).sum()
        return {
            "generator_loss": float(sums[0] / sums[1].clamp_min(1)),
            "replaced_share": float(replacements.sum() / counts.sum()),
            "auc": float(ordered / pairs) if pairs else 0.5,
        }
