"""Model sizes, and the budgets that follow from a size and the amount of data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from training.settings import Detection, EncoderPretraining, ModelSettings, Optimisation, Pretraining, Size

HEAD_WIDTH = 64
VALIDATION_STEPS, MAX_VALIDATION_BLOCKS = 16, 2048
SCRATCH_STEPS = 5
"""Fine-tuning random weights takes this many times the steps."""


@dataclass(frozen=True)
class Budget:
    tokens_per_step: int
    learning_rate: float
    max_steps: int


@dataclass(frozen=True)
class Preset:
    max_tokens: float
    """The most training tokens for which this is the default size."""
    layers: int
    width: int
    block_tokens: int
    pretraining: Budget
    finetuning: Budget
    classification: Budget

    def from_scratch(self, budget: Budget) -> Budget:
        return Budget(budget.tokens_per_step, self.pretraining.learning_rate, SCRATCH_STEPS * budget.max_steps)


PRESETS: dict[Size, Preset] = {
    "tiny": Preset(
        2e7, 2, 192, 128, Budget(2**11, 1.5e-3, 10_000), Budget(2**10, 7e-4, 4_000), Budget(2**11, 3e-4, 10_000)
    ),
    "small": Preset(
        2e9, 4, 512, 256, Budget(2**15, 1e-3, 50_000), Budget(2**12, 2e-4, 20_000), Budget(2**11, 5e-5, 50_000)
    ),
    "base": Preset(
        math.inf, 6, 768, 512, Budget(2**19, 7e-4, 100_000), Budget(9_200, 3e-5, 40_000), Budget(2**11, 2e-5, 100_000)
    ),
}


_ENCODERS: dict[Size, tuple[int, int, int, Budget]] = {
    "tiny": (4, 128, 128, Budget(2**12, 5e-4, 20_000)),
    "small": (12, 256, 128, Budget(2**14, 5e-4, 1_000_000)),
    "base": (12, 768, 512, Budget(2**17, 2e-4, 2_000_000)),
}
ENCODER_PRESETS = {
    size: replace(PRESETS[size], layers=layers, width=width, block_tokens=block_tokens, pretraining=budget)
    for size, (layers, width, block_tokens, budget) in _ENCODERS.items()
}


def presets_for(settings: Pretraining) -> dict[Size, Preset]:
    return ENCODER_PRESETS if isinstance(settings, EncoderPretraining) else PRESETS


def choose_size(settings: ModelSettings, tokens: int, presets: Mapping[Size, Preset] = PRESETS) -> Size:
    """The size asked for, else the nearest to the width asked for, else the smallest that suits the data."""
    if settings.size:
        return settings.size
    if width := settings.width:
        return min(presets, key=lambda size: abs(presets[size].width - width))
    return next(size for size, preset in presets.items() if tokens <= preset.max_tokens)


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    heads: int
    feed_forward: int

    @classmethod
    def of(cls, settings: ModelSettings, preset: Preset) -> Self:
        width = settings.width or preset.width
        heads = settings.heads or max(n for n in range(1, max(width // HEAD_WIDTH, 1) + 1) if width % n == 0)
        return cls(settings.layers or preset.layers, width, heads, settings.feed_forward or 4 * width)

    def weights(self, vocabulary: int) -> int:
        """Those of the matrices that each token is multiplied by, which is nearly all."""
        return self.width * (self.layers * (12 * self.width + 4 * self.feed_forward) + vocabulary)

    def flops_per_token(self, vocabulary: int, block_tokens: int) -> int:
        """Forward and backward, for each target token, with a source as long as the target."""
        return 6 * self.weights(vocabulary) + 30 * self.layers * self.width * block_tokens


class EncoderShape(Shape):
    def weights(self, vocabulary: int) -> int:
        return self.width * (self.layers * (4 * self.width + 2 * self.feed_forward) + vocabulary)

    def flops_per_token(self, vocabulary: int, block_tokens: int) -> int:
        return 6 * self.weights(vocabulary) + 12 * self.layers * self.width * block_tokens

    def generator(self, detection: Detection) -> EncoderShape:
        third = 16 * max(round(self.width / 48), 1)
        return self.of(detection.generator, replace(ENCODER_PRESETS["base"], layers=self.layers, width=third))

    def pretraining_flops(self, generator: EncoderShape | None, predicted: float, block_tokens: int) -> float:
        """For each token. `predicted` is the vocabulary's size times the share of tokens that are picked."""
        second = generator.flops_per_token(0, block_tokens) if generator else 0
        return self.flops_per_token(round(predicted), block_tokens) + second


@dataclass(frozen=True)
class Schedule:
    steps: int
    blocks_per_step: int
    learning_rate: float
    warmup_steps: int

    @classmethod
    def of(cls, settings: Optimisation, budget: Budget, blocks: int, tokens: int) -> Schedule:
        """`blocks` and `tokens` measure one epoch."""
        per_step = settings.blocks_per_step or max(1, min(round(budget.tokens_per_step * blocks / tokens), blocks))
        steps = settings.steps or min(math.ceil(settings.max_epochs * blocks / per_step), budget.max_steps)
        return cls(
            steps, per_step, settings.learning_rate or budget.learning_rate, round(settings.warmup_share * steps)
        )

    @property
    def validation_blocks(self) -> int:
        """In pretraining."""
        return min(VALIDATION_STEPS * self.blocks_per_step, MAX_VALIDATION_BLOCKS)

    def rate(self, step: float) -> float:
        """For steps counted from 0."""
        if step < self.warmup_steps:
            return self.learning_rate * min(step + 1, self.warmup_steps) / self.warmup_steps
        return self.learning_rate * (self.steps - step) / max(self.steps - self.warmup_steps, 1)


def planned_tokens(model: ModelSettings, settings: Pretraining, sources: Sequence[Mapping[str, Any]]) -> int:
    """About how many target tokens pretraining will see, from the token shards' facts alone."""
    tokens, sentences = (sum(sum(facts[key].values()) for facts in sources) for key in ("tokens", "sentences"))
    presets = presets_for(settings)
    preset, sentence = presets[choose_size(model, tokens, presets)], (tokens + sentences) / max(sentences, 1)
    room = (settings.block_tokens or preset.block_tokens) - 2
    block = max(min(room - sentence / 2, (settings.max_sentences or room) * sentence), min(sentence, room), 1)
    schedule = Schedule.of(
        settings, preset.pretraining, math.ceil((tokens + sentences + 1) / block), tokens + sentences + 1
    )
    return round(schedule.steps * schedule.blocks_per_step * block * tokens / (tokens + sentences + 1))
