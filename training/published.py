"""Taking over a published checkpoint as a model folder."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError
from tokenizers import AddedToken
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForQuestionAnswering,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from corpora.pieces import open_tokenizer, save_tokenizer
from corpora.vocabulary import MASK_TEXT, SPECIAL_TEXTS, TOKENIZER_JSON, tag_text
from storage.errors import UserError
from storage.steps import File
from training.batches.maker import MAX_POSITIONS
from training.classifiers import HEAD_FILE, frame_for_classifying
from training.models import SAFELY, describe, set_generation
from training.settings import AdoptSettings, ModelSettings
from training.sizes import choose_size


def adopt(folder: Path, settings: AdoptSettings, files: Mapping[str, File], name: str) -> dict[str, Any]:
    """BART and mBART gain the tags that they lack, and then train like our own. Any other gets a task's head."""
    with TemporaryDirectory() as scratch:
        for file_name, file in files.items():
            (Path(scratch) / file_name).symlink_to(file.path)
        try:
            return _adopt(folder, Path(scratch), settings)
        except (OSError, ValueError, KeyError, ImportError, RuntimeError, SafetensorError) as error:
            cause = str(error).replace(scratch, name).partition("\n")[0]
            raise UserError(f"The checkpoint {name} cannot be used: {cause}") from None


def _adopt(folder: Path, source: Path, settings: AdoptSettings) -> dict[str, Any]:
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.get_added_vocab()) + 1:
        raise ValueError(f"it has no {TOKENIZER_JSON}, and no files from which to make one.")
    if getattr(config, "pad_token_id", None) is None:
        raise ValueError("it has no padding token.")
    generates = _is_bart(config, tokenizer)
    stock_head = any(name.endswith("ForSequenceClassification") for name in config.architectures or [])
    own_head = generates and (source / HEAD_FILE).exists()
    classifies, body = stock_head or own_head, AutoModelForSeq2SeqLM if generates and not own_head else AutoModel
    answers = not generates and any(name.endswith("ForQuestionAnswering") for name in config.architectures or [])
    kind = AutoModelForSequenceClassification if stock_head else AutoModelForQuestionAnswering if answers else body
    torch.manual_seed(0)
    model, loading = kind.from_pretrained(source, dtype=torch.float32, output_loading_info=True, **SAFELY)
    if len(loading["missing_keys"]) > len(model.state_dict()) / 10:
        raise ValueError(f"its weights do not fit its config.json, which calls for {min(loading['missing_keys'])}.")
    facts = {
        "settings": settings.model_dump(mode="json"),
        "size": choose_size(ModelSettings(width=config.hidden_size), 0),
        "generates": generates,
        "labels": list(config.id2label.values()) if classifies else None,
        "directions": [] if classifies else _directions(config),
        "unknown_id": tokenizer.unk_token_id,
    }
    facts |= {"answers": True} if answers else {}
    if settings.normaliser:
        if generates:
            raise ValueError("only an encoder takes a `normaliser`.")
        if settings.normaliser == "none" and tokenizer.init_kwargs.get("normaliser"):
            raise ValueError("its tokenizer was made for a normaliser. Leave `normaliser` out.")
        tokenizer.init_kwargs["normaliser"] = None if settings.normaliser == "none" else settings.normaliser
    tokenizer.save_pretrained(folder)
    if generates:
        facts |= _add_tags(model, folder, settings.languages)
    if generates and classifies:
        frame_for_classifying(framed := open_tokenizer(folder))
        framed.save(str(folder / TOKENIZER_JSON))
    if own_head:
        shutil.copyfile(source / HEAD_FILE, folder / HEAD_FILE)
    model.save_pretrained(folder)
    return {**facts, "parameters": model.num_parameters()}


def _is_bart(config: Any, tokenizer: Any) -> bool:
    """Whether our batches and our forward pass fit it."""
    return bool(
        config.model_type in ("bart", "mbart")
        and config.tie_word_embeddings
        and config.max_position_embeddings >= MAX_POSITIONS
        and tokenizer.convert_tokens_to_ids(list(SPECIAL_TEXTS)) == list(range(len(SPECIAL_TEXTS)))
    )


def _directions(config: Any) -> list[str]:
    """What it can be asked for as it stands. Only our own models say so; others place their tags in other ways."""
    languages = getattr(config, "languages", []) if hasattr(config, "starts_with_bos") else []
    return getattr(config, "directions", [f"{first}-{second}" for first in languages for second in languages])


def _add_tags(model: Any, folder: Path, languages: Sequence[str]) -> dict[str, Any]:
    tokenizer = open_tokenizer(folder)
    added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    named = getattr(model.config, "language_tags", {})

    def tag(language: str) -> str:
        usual = re.compile(rf"{language}_[A-Z][A-Z]|<2{language}>|__{language}__")
        return str(named.get(language) or next(filter(usual.fullmatch, added), tag_text(language)))

    tags = {language: tag(language) for language in languages}
    missing = [text for text in [MASK_TEXT, *tags.values()] if text not in added]
    tokenizer.add_special_tokens([AddedToken(text, normalized=False, special=True) for text in missing])
    save_tokenizer(tokenizer, folder)
    model.resize_token_embeddings(tokenizer.get_vocab_size(), mean_resizing=True)
    describe(model.config, tags)
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias.zero_()  # BART never trains it, and our loss leaves it out
        set_generation(model, tokenizer)
    ids = [tokenizer.token_to_id(text) for text in tags.values()]
    return {"pieces": tokenizer.get_vocab_size(), "tag_ids": ids, "mask_id": tokenizer.token_to_id(MASK_TEXT)}
