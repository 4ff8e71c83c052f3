"""Making, loading and saving sequence-to-sequence models as folders that plain transformers opens."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, GenerationConfig, MBartConfig, MBartForConditionalGeneration
from transformers.utils import logging

from corpora.pieces import open_tokenizer, set_template
from corpora.vocabulary import BOS, EOS, PAD, TOKENIZER_JSON, Vocabulary, copy_tokenizer, tag_text
from training.batches.maker import MAX_POSITIONS, Stream
from training.settings import ModelSettings
from training.sizes import Preset, Shape

logging.disable_progress_bar()
logging.set_verbosity_error()  # it reports every head that is added or left behind

SAFELY = {"use_safetensors": True, "local_files_only": True, "trust_remote_code": False}


def new_model(settings: ModelSettings, preset: Preset, vocabulary: Vocabulary, seed: int) -> Any:
    shape = Shape.of(settings, preset)
    stack = {"layers": shape.layers, "attention_heads": shape.heads, "ffn_dim": shape.feed_forward}
    config = MBartConfig(
        vocab_size=vocabulary.size,
        d_model=shape.width,
        **{f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in stack.items()},
        max_position_embeddings=MAX_POSITIONS,
        scale_embedding=True,
        bos_token_id=BOS,
        pad_token_id=PAD,
        eos_token_id=EOS,
    )
    describe(config, {language: tag_text(language) for language in vocabulary.languages})
    torch.manual_seed(seed)
    return MBartForConditionalGeneration(config)


def describe(config: Any, tags: Mapping[str, str]) -> None:
    """Add what decoding needs to know."""
    config.languages, config.language_tags = list(tags), dict(tags)
    config.starts_with_bos = getattr(config, "starts_with_bos", False)
    config.normalize_before = config.model_type == "mbart"  # CTranslate2's converter needs to be told
    config.forced_eos_token_id = config.tokenizer_class = None


def note_growth(config: Any, streams: Sequence[Stream]) -> None:
    """For each direction, how many times longer its targets are, so that decoding leaves them room."""
    sizes = {
        stream.name.partition("/")[2]: [
            sum(len(side) for side in sides) for sides in zip(*(part[:2] for part in stream.parts), strict=True)
        ]
        for stream in streams
    }
    config.growth = {name: times for name, (source, target) in sizes.items() if (times := round(target / source)) > 1}


def load_model(folder: Path) -> Any:
    return AutoModelForSeq2SeqLM.from_pretrained(folder, **SAFELY)


def save_model(model: Any, tokenizer_folder: Path, folder: Path, tags: tuple[int, int] | None = None) -> None:
    """With the tags of a model's one direction, the saved tokenizer and `generate` add them unasked."""
    tokenizer = open_tokenizer(tokenizer_folder)
    set_generation(model, tokenizer, tags[1] if tags else None)
    model.save_pretrained(folder)
    copy_tokenizer(tokenizer_folder, folder)
    set_template(tokenizer, f"$A </s> {tokenizer.id_to_token(tags[0])}" if tags else "$A </s>")
    tokenizer.save(str(folder / TOKENIZER_JSON))


def set_generation(model: Any, tokenizer: Any, start: int | None = None) -> None:
    """`generate` then searches as our own decoding does."""
    model.generation_config = GenerationConfig(
        bos_token_id=BOS,
        pad_token_id=PAD,
        eos_token_id=EOS,
        decoder_start_token_id=start,
        max_length=MAX_POSITIONS,
        suppress_tokens=[n for n, token in tokenizer.get_added_tokens_decoder().items() if token.special and n != EOS],
    )
