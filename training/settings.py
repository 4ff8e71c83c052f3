"""The settings of training, and the stages' identities. Importing this does not load torch."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from corpora.languages import Language
from corpora.settings import Sampling
from storage.settings import Settings, Share
from storage.steps import Stage

PRETRAIN = Stage("pretrain", 3, "training.pretraining:pretrain", ("torch", "transformers"), job=True)
COVERAGE = Stage("coverage", 1, "training.previews:measure_coverage")
ADOPT = Stage("adopt", 1, "training.published:adopt", ("torch", "transformers"))
READING = Stage("reading", 1, "training.published:check_reading")

Head = Literal["encoder-decoder", "encoder", "decoder"]
Objective = Literal["mono", "dict", "bitext"]
Size = Literal["tiny", "small", "base"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Dropout = Annotated[float, Field(ge=0, le=0.9)]


class ModelSettings(Settings):
    """Whatever is left out follows from `size`."""

    size: Size | None = None
    """`base` is the paper's. By default the size follows from the number of tokens."""
    layers: PositiveInt | None = None
    """In the encoder, and again in the decoder."""
    width: PositiveInt | None = None
    heads: PositiveInt | None = None
    """By default one for each 64 of the width."""
    feed_forward: PositiveInt | None = None
    """By default four times the width."""

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.heads and (not self.width or self.width % self.heads):
            raise ValueError("`heads` needs a `width` that is a multiple of it.")
        return self


class Optimisation(Settings):
    """AdamW, with a linear warm-up and a linear fall to zero. Nulls follow from the model's size and the data."""

    steps: PositiveInt | None = None
    max_epochs: PositiveFloat = 20
    """Limits the default number of steps."""
    hours: PositiveFloat | None = None
    """Of training, over all resumes. The schedule is squeezed to end within them."""
    blocks_per_step: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    warmup_share: Share = 0.1
    betas: tuple[Annotated[float, Field(ge=0, lt=1)], Annotated[float, Field(ge=0, lt=1)]] = (0.9, 0.98)
    epsilon: PositiveFloat = 1e-6
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
    clip_norm: PositiveFloat | None = 0.1
    dropout: Dropout = 0.1
    attention_dropout: Dropout = 0.1
    label_smoothing: Dropout = 0.0
    validations: PositiveInt = 10
    """How many times in the run."""
    patience: PositiveInt | None = None
    """Stop after this many validations without a better one."""
    seed: Seed = 1


class NoiseSettings(Settings):
    mask_ratio: Share = 0.35
    """Nominal: overlapping spans bring the real share of words down to about 0.305."""
    mean_span: Annotated[float, Field(ge=0.1, le=100)] = 3.5
    random_share: Share = 0.1
    """Of the spans, those that become a random token instead of `<mask>`."""
    permute: bool = True
    """Shuffle the sentences of monolingual blocks."""
    permute_bitext: bool = False
    """Shuffle a bitext block's source sentences too, as the paper does. It hides the order of the target's."""
    replace_probability: Share = 0.4
    """For each word that has an entry in the lexicon."""


class Pretraining(Optimisation):
    block_tokens: Annotated[int, Field(ge=8, le=1024)] | None = None
    max_sentences: PositiveInt | None = None
    """In a block. By default as many as fit."""
    noise: NoiseSettings = NoiseSettings()

    @model_validator(mode="after")
    def _runs_to_the_end(self) -> Self:
        if self.patience:
            raise ValueError("pretraining takes no `patience`, since all variants share one budget.")
        return self


class Finetuning(Optimisation):
    """A block is one pair. The defaults are those of the paper's appendix D."""

    max_epochs: PositiveFloat = 30
    warmup_share: Share = 0.0625
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    clip_norm: PositiveFloat | None = None
    dropout: Dropout = 0.3
    label_smoothing: Dropout = 0.2
    multilingual: bool = False
    """One model for all directions of all tasks, instead of one for each."""


class Classification(Optimisation):
    """A block is one row. The defaults are the paper's."""

    blocks_per_step: PositiveInt | None = 64
    warmup_share: Share = 0.06
    weight_decay: Annotated[float, Field(ge=0)] = 0.1
    clip_norm: PositiveFloat | None = None
    validations: PositiveInt = 50
    patience: PositiveInt | None = 10
    max_tokens: Annotated[int, Field(ge=8, le=1022)] = 512


class AdoptSettings(Settings):
    languages: tuple[Language, ...]


class PretrainSettings(Settings):
    model: ModelSettings
    pretraining: Pretraining
    sampling: Sampling
    objectives: tuple[Objective, ...]
    """With none, the output is a randomly initialised model."""


class Runtime(Settings):
    """How jobs run. Changing these recomputes nothing."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    """`auto` is bf16 where the hardware computes in it, and fp16 on older GPUs."""
    compile: Literal["auto"] | bool = "auto"
    micro_batch_tokens: PositiveInt | None = None
    """By default as many as fit."""
    gpus: Annotated[int, Field(ge=1, le=64)] = 1
    """On each node. With `device: cpu`, processes."""
    nodes: PositiveInt = 1
    node: Annotated[int, Field(ge=0)] = 0
    """Which of them this is."""
    leader: Annotated[str, Field(pattern=r"^[\w.-]+:\d+$")] | None = None
    """Node 0, as `host:port`."""
    checkpoint_minutes: PositiveFloat = 15
    checkpoint_steps: PositiveInt | None = None
    checkpoints_kept: Annotated[int, Field(ge=2)] = 3

    @model_validator(mode="after")
    def _node_exists(self) -> Self:
        if self.node >= self.nodes:
            raise ValueError(f"`node` counts from 0, so it must be below `nodes`, which is {self.nodes}.")
        return self

    def on_one_node(self) -> "Runtime":
        return self.model_copy(update={"nodes": 1, "node": 0})

    def on_one_device(self) -> "Runtime":
        return self.on_one_node().model_copy(update={"gpus": 1})
