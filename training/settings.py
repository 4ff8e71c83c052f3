"""The settings of training, and the stages' identities. Importing this does not load torch."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from corpora.languages import Language
from corpora.settings import Normaliser, Sampling
from storage.settings import Settings, Share, as_list, optional
from storage.steps import Stage

PRETRAIN = Stage("pretrain", 3, "training.pretraining:pretrain", ("torch", "transformers"), job=True, lasting=True)
PRETRAIN_ENCODER = Stage("pretrain", 1, "training.electra:pretrain", ("torch", "transformers"), job=True, lasting=True)
COVERAGE = Stage("coverage", 1, "training.previews:measure_coverage")
ADOPT = Stage("adopt", 2, "training.published:adopt", ("torch", "transformers"), lasting=True)

Head = Literal["encoder-decoder", "encoder", "decoder"]
Objective = Literal["mono", "dict", "bitext"]
EncoderObjective = Literal["detection", "mlm"]
Engine = Literal["torch", "fairseq"]
Size = Literal["tiny", "small", "base"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Beta = Annotated[float, Field(ge=0, lt=1)]
Dropout = Annotated[float, Field(ge=0, le=0.9)]


class ModelSettings(Settings):
    """Whatever is left out follows from `size`."""

    size: Size | None = None
    """`base` is the paper's. By default the size follows from the number of tokens."""
    layers: PositiveInt | None = None
    """In the encoder, and again in the decoder if there is one."""
    width: PositiveInt | None = None
    """Of the embeddings and the layers."""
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

    corrects_bias: ClassVar[bool] = True
    decays_vectors: ClassVar[bool] = True
    """Whether weight decay reaches biases and LayerNorms."""

    steps: PositiveInt | None = None
    """Updates in all."""
    max_epochs: PositiveFloat = 20
    """Limits the default number of steps."""
    hours: PositiveFloat | None = None
    """Of training, over all resumes. The schedule is squeezed to end within them."""
    blocks_per_step: PositiveInt | None = None
    """Over all devices."""
    learning_rate: PositiveFloat | None = None
    """At its peak."""
    warmup_share: Share = 0.1
    """Of the steps."""
    betas: tuple[Beta, Beta] = (0.9, 0.98)
    """Adam's."""
    epsilon: PositiveFloat = 1e-6
    """Adam's."""
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
    """Decoupled from the gradient."""
    clip_norm: PositiveFloat | None = 0.1
    """The gradient's greatest norm."""
    dropout: Dropout = 0.1
    """On embeddings and layers' outputs."""
    attention_dropout: Dropout = 0.1
    """On attention's weights."""
    label_smoothing: Dropout = 0.0
    """The share of each label that is spread over all."""
    validations: PositiveInt = 10
    """How many times in the run."""
    patience: PositiveInt | None = None
    """Stop after this many validations without a better one."""
    seed: Seed = 1
    """For new weights, the order of the data, noise and dropout."""


class NoiseSettings(Settings):
    mask_ratio: Share = 0.35
    """Nominal: overlapping spans bring the real share of words down to about 0.305."""
    mean_span: Annotated[float, Field(ge=0.1, le=100)] = 3.5
    """Of the Poisson distribution of spans' lengths, in words."""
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
    """A block's greatest length."""
    max_sentences: PositiveInt | None = None
    """In a block. By default as many as fit."""
    noise: NoiseSettings = NoiseSettings()
    """For the method paradise."""

    @model_validator(mode="after")
    def _runs_to_the_end(self) -> Self:
        if self.patience:
            raise ValueError("pretraining takes no `patience`, since all variants share one budget.")
        return self


class EncoderPretraining(Pretraining):
    """With ELECTRA's defaults."""

    corrects_bias = decays_vectors = False
    betas: tuple[Beta, Beta] = (0.9, 0.999)
    clip_norm: PositiveFloat | None = 1.0

    @model_validator(mode="after")
    def _takes_no_noise(self) -> Self:
        if self.noise != NoiseSettings():
            raise ValueError("`noise` is for the method paradise. Set `detection.mask_ratio` instead.")
        return self


class Detection(Settings):
    mask_ratio: Annotated[float, Field(gt=0, le=1)] = 0.15
    """The share of tokens that are picked. 85% of them become `[MASK]`, and all are sampled anew."""
    weight: PositiveFloat = 50
    """Of the discriminator's loss, beside the generator's."""
    neighbours: bool | None = None
    """Whether the first layer starts out attending to each token's neighbours. By default, unless the size is base."""
    generator: ModelSettings = ModelSettings()
    """By default it has the discriminator's layers and a third of its width."""

    @model_validator(mode="after")
    def _has_no_size(self) -> Self:
        if self.generator.size:
            raise ValueError("the generator takes no `size`. Give its `layers` or `width`.")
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
    """A longer row loses the end of its longer text."""


class Spans(Settings):
    """How a context is cut into windows, and how long an answer may be. All are in tokens."""

    max_tokens: Annotated[int, Field(ge=16, le=8192)] = 384
    """A window's length. It and `stride` shrink to suit a model with fewer positions."""
    stride: PositiveInt = 128
    """From the start of one window to the next."""
    max_question: PositiveInt = 64
    """In tokens. A question also loses what passes half a window."""
    max_answer: Annotated[int, Field(ge=1, le=512)] = 30
    """In tokens."""


class Answering(Optimisation, Spans):
    """A block is one window. The defaults are AraELECTRA's, and ELECTRA's where that paper is silent."""

    decays_vectors = False
    learning_rates: Annotated[tuple[PositiveFloat, ...], BeforeValidator(as_list), Field(max_length=20)] = ()
    """Each is tried, unless `learning_rate` is given. By default 2e-5, 3e-5 and 5e-5, scaled up for small models."""
    blocks_per_step: PositiveInt | None = 32
    max_epochs: PositiveFloat = 2
    betas: tuple[Beta, Beta] = (0.9, 0.999)
    clip_norm: PositiveFloat | None = 1.0
    label_smoothing: Annotated[float, Field(ge=0, le=0)] = 0.0
    validations: PositiveInt = 2


class AdoptSettings(Settings):
    languages: tuple[Language, ...]
    normaliser: Normaliser | Literal["none"] | None = optional()
    """By default that which the folder names."""


class PretrainSettings(Settings):
    model: ModelSettings
    pretraining: Pretraining
    sampling: Sampling
    objectives: tuple[Objective, ...]
    """With none, the output is a randomly initialised model."""
    engine: Engine = optional("torch")


class EncoderSettings(Settings):
    model: ModelSettings
    pretraining: EncoderPretraining
    detection: Detection
    sampling: Sampling
    objectives: tuple[EncoderObjective, ...]
    """One, or none for a randomly initialised model."""


class Runtime(Settings):
    """How jobs run. Changing these, other than `engine`, recomputes nothing."""

    engine: Engine = "torch"
    """What takes the steps of PARADISE's pretraining and of fine-tuning for translation."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU if there is one."""
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    """`auto` is bf16 where the hardware computes in it, and fp16 on older GPUs."""
    compile: Literal["auto"] | bool = "auto"
    """`auto` compiles from Ampere on, for a width of 256 or more, if a trial works. Layers also need FlashAttention."""
    micro_batch_tokens: PositiveInt | None = None
    """By default as many as fit, up to 262,144 on a GPU and 2,048 on a CPU."""
    gpus: Annotated[int, Field(ge=1, le=64)] = 1
    """On each node. With `device: cpu`, processes."""
    nodes: PositiveInt = 1
    """Only pretraining uses more than one."""
    node: Annotated[int, Field(ge=0)] = 0
    """Which of them this is."""
    leader: Annotated[str, Field(pattern=r"^[\w.-]+:\d+$")] | None = None
    """Node 0, as `host:port`."""
    checkpoint_minutes: PositiveFloat = 15
    """Between checkpoints."""
    checkpoint_steps: PositiveInt | None = None
    """Between checkpoints, too."""
    checkpoints_kept: Annotated[int, Field(ge=2)] = 3
    """Of an unfinished job."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.node >= self.nodes:
            raise ValueError(f"`node` counts from 0, so it must be below `nodes`, which is {self.nodes}.")
        if self.engine == "fairseq" and self.precision == "fp16":
            raise ValueError("the fairseq engine trains in bf16 or fp32. Leave `precision` out.")
        return self

    def on_one_node(self) -> Runtime:
        return self.model_copy(update={"nodes": 1, "node": 0})

    def on_one_device(self) -> Runtime:
        return self.on_one_node().model_copy(update={"gpus": 1})
