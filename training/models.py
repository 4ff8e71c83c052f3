"""Making, loading and saving MBart models as folders that plain transformers opens."""

import shutil
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, processors
from transformers import GenerationConfig, MBartConfig, MBartForConditionalGeneration
from transformers.utils import logging

from corpora.vocabulary import BOS, EOS, PAD, TOKENIZER_FILES, Vocabulary
from training.batches.maker import MAX_POSITIONS
from training.settings import ModelSettings
from training.sizes import Preset, Shape

logging.disable_progress_bar()


def new_model(settings: ModelSettings, preset: Preset, vocabulary: Vocabulary, seed: int) -> Any:
    shape = Shape.of(settings, preset)
    stack = {"layers": shape.layers, "attention_heads": shape.heads, "ffn_dim": shape.feed_forward}
    config = MBartConfig(
        vocab_size=vocabulary.size,
        d_model=shape.width,
        **{f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in stack.items()},
        max_position_embeddings=MAX_POSITIONS,
        scale_embedding=True,
        normalize_before=True,  # MBart always does; CTranslate2's converter needs to be told
        bos_token_id=BOS,
        pad_token_id=PAD,
        eos_token_id=EOS,
        forced_eos_token_id=None,
        languages=list(vocabulary.languages),
    )
    torch.manual_seed(seed)
    return MBartForConditionalGeneration(config)


def load_model(folder: Path) -> Any:
    return MBartForConditionalGeneration.from_pretrained(folder, use_safetensors=True, local_files_only=True)


def save_model(model: Any, tokenizer_folder: Path, folder: Path, tags: tuple[int, int] | None = None) -> None:
    """With the tags of a model's one direction, the saved tokenizer and `generate` add them unasked."""
    model.generation_config = GenerationConfig(
        bos_token_id=BOS,
        pad_token_id=PAD,
        eos_token_id=EOS,
        decoder_start_token_id=tags[1] if tags else None,
        max_length=MAX_POSITIONS,
    )
    model.save_pretrained(folder)
    for name in TOKENIZER_FILES:
        shutil.copyfile(tokenizer_folder / name, folder / name)
    if tags:
        _append_tag(folder / "tokenizer.json", tags[0])


def _append_tag(path: Path, tag: int) -> None:
    tokenizer = Tokenizer.from_file(str(path))
    text = tokenizer.id_to_token(tag)
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"$A </s> {text}", special_tokens=[("</s>", EOS), (text, tag)]
    )
    tokenizer.save(str(path))
