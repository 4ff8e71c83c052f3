"""Model folders to fairseq's checkpoints, and back."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from tokenizers import AddedToken
from torch import Tensor
from transformers import AutoConfig, AutoModelForSeq2SeqLM

from corpora.pieces import save_tokenizer
from corpora.vocabulary import BOS, EOS, MASK_TEXT, PAD, SPECIAL_TEXTS, UNK, tag_text
from storage.errors import UserError
from training.fairseq.datasets import DICTIONARY, write_vocabulary
from training.fairseq.layout import ACTIVATIONS, EMBEDDINGS, SIDES, architecture, as_options, weight_name
from training.fairseq.unpickling import read_checkpoint, settings_of
from training.fairseq.vocabularies import build_tokenizer, exported_tokenizer, read_dictionary
from training.forward import POSITION_OFFSET
from training.models import describe, load_model, save_model

CHECKPOINT = "model.pt"
_OUR_KEYS = ("language_tags", "starts_with_bos", "directions", "growth")
_AS_TRANSFORMER = {"_name": "transformer", "arch": "transformer"} | dict.fromkeys(
    ("layernorm_embedding", "encoder_learned_pos", "decoder_learned_pos", "share_all_embeddings"), True
)
"""The same network. fairseq's class for BART can be built only from a pickled Namespace."""
_MASKING_TASKS = ("denoising", "multilingual_denoising", "translation_from_pretrained_bart")
"""These add `<mask>` to the dictionary, after the tags."""
_UNUSED = re.compile(r".*\.version|classification_heads\..*|.*\.layers\.\d+\.[a-z0-9_]+_(weight|bias)")
"""The last are 0.12.2's spare copies."""


def export_model(source: Path, folder: Path) -> dict[str, Any]:
    """The checkpoint holds only tensors and plain values, so that torch's safe loader takes it."""
    try:
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        if not (hasattr(config, "starts_with_bos") and config.architectures[0].endswith("ConditionalGeneration")):
            raise UserError(f"{source} is not a PARADISE model that is pretrained, or fine-tuned for translation.")
        weights = {weight_name(name): weight.data for name, weight in load_model(source).named_parameters()}
    except (ValueError, SafetensorError) as error:
        raise UserError(f"{source} is damaged, or is not a model folder ({str(error).splitlines()[0]}).") from None
    weights |= dict.fromkeys(EMBEDDINGS, weights[EMBEDDINGS[0]])
    weights |= {f"{side}.version": torch.tensor([3.0]) for side in SIDES}  # below 2, fairseq drops the final norms
    shape = architecture(config)
    checkpoint = {
        "args": None,
        "cfg": {"model": {**shape, **_AS_TRANSFORMER, "no_scale_embedding": not config.scale_embedding}, "task": {}},
        "model": weights,
        "optimizer_history": [{"criterion_name": "", "optimizer_name": "", "lr_scheduler_state": {}, "num_updates": 0}],
        "extra_state": {"train_iterator": {"epoch": 1, "iterations_in_epoch": 0}},
        "paradise": {key: getattr(config, key) for key in _OUR_KEYS if hasattr(config, key)},
    }
    torch.save(checkpoint, folder / CHECKPOINT)
    write_vocabulary(source, folder)
    tags = getattr(config, "language_tags", {})
    return {"languages": [tags.get(code, code).strip("[]") for code in config.languages], "options": as_options(shape)}


def import_model(
    path: Path, folder: Path, dictionary: Path | None, sentencepiece: Path | None, langs: Sequence[str]
) -> dict[str, Any]:
    """`langs` are fairseq's names, in its order. What is not given is looked for in and beside the checkpoint."""
    checkpoint = read_checkpoint(path)
    settings, own = settings_of(checkpoint), checkpoint.get("paradise", {})
    model = _model(path, checkpoint["model"], settings)
    if settings.get("task") == "multilingual_denoising" and not settings.get("add_lang_token", True):
        raise UserError(f"{path} is not an mBART: it was trained without --add-lang-token.")
    dictionary = dictionary or _only(path.parent, DICTIONARY, "--dictionary")
    symbols = read_dictionary(dictionary)
    named = [tag.strip("[]") for tag in own["language_tags"].values()] if own else _listed(settings.get("langs"))
    if (names := list(langs) or named) != named and (own or len(names) == len(named)):
        raise UserError(f"{path} was trained with --langs {','.join(named)}. Leave the option out.")
    tags = own.get("language_tags") or _tags(names)
    if not tags:
        raise UserError(f"{path} does not name its languages. Give --langs as fairseq had it, such as en_XX,ro_RO.")
    special = list(dict.fromkeys([*map(tag_text, names if not own else []), *tags.values(), MASK_TEXT]))
    added = [symbol for symbol in special if symbol not in symbols]
    is_mbarts = settings.get("task") in _MASKING_TASKS or settings.get("lang_tok_style") == "mbart"
    if model.config.vocab_size != len(symbols) + len(added) - (MASK_TEXT in added and not is_mbarts):
        raise UserError(
            f"{path} has {model.config.vocab_size:,} embeddings, but {dictionary} with {len(tags)} languages and "
            f"{MASK_TEXT} makes {len(symbols) + len(added):,}. Give pretraining's --dictionary and all its --langs."
        )
    tokenizer = None if sentencepiece else exported_tokenizer(dictionary.parent, symbols)
    tokenizer = tokenizer or build_tokenizer(
        sentencepiece or _only(dictionary.parent, "*.model", "--sentencepiece"), symbols, added
    )
    tokenizer.add_special_tokens(
        [AddedToken(text, normalized=False, special=True) for text in [*SPECIAL_TEXTS, *special]]
    )
    known = model.config.vocab_size
    rows = model.resize_token_embeddings(tokenizer.get_vocab_size(), mean_resizing=False).weight.data
    rows[known:] = rows[UNK]  # fairseq reads what its dictionary lacks as that
    model.config.update(own or _usage(settings, tags))
    describe(model.config, tags)
    save_tokenizer(tokenizer, folder)
    only = getattr(model.config, "directions", [])
    ids = [tokenizer.token_to_id(tags[language]) for language in only[0].split("-")] if len(only) == 1 else None
    save_model(model, folder, folder, (ids[0], ids[1]) if ids else None)
    model.generation_config.suppress_tokens = sorted(
        {*model.generation_config.suppress_tokens, *range(known, len(rows))}
    )
    model.generation_config.save_pretrained(folder)  # until training tells them from `<unk>`
    return {"languages": list(tags), "parameters": model.num_parameters()}


def _listed(value: Any) -> list[str]:
    return [name for name in value.split(",") if name] if isinstance(value, str) else list(value or [])


def _tags(names: Sequence[str]) -> dict[str, str]:
    """`en_XX` becomes `en`. Of two names for one language, the first does."""
    tags: dict[str, str] = {}
    for name in names:
        tags.setdefault(re.sub(r"_[A-Z]{2}$", "", name), tag_text(name))
    return tags


def _usage(settings: Mapping[str, Any], tags: Mapping[str, str]) -> dict[str, Any]:
    """What it can be asked for as it stands. A task that puts its tags elsewhere leaves it fit only for fine-tuning."""
    task, codes = settings.get("task"), {tag: code for code, tag in tags.items()}
    if task == "multilingual_denoising":
        return {"starts_with_bos": True}
    pairs = []
    if task == "translation_from_pretrained_bart":
        pairs = [f"{settings.get('source_lang')}-{settings.get('target_lang')}"]
    elif settings.get("lang_tok_replacing_bos_eos") and settings.get("decoder_langtok"):
        pairs = _listed(settings.get("lang_pairs"))
    found = ([codes.get(tag_text(name)) for name in pair.split("-")] for pair in pairs)
    directions = ["-".join(map(str, pair)) for pair in found if all(pair)]
    return {"starts_with_bos": bool(settings.get("prepend_bos")), "directions": directions}


def _model(path: Path, stored: Mapping[str, Tensor], settings: Mapping[str, Any]) -> Any:
    weights = {name: weight for name, weight in stored.items() if not _UNUSED.fullmatch(name)}
    for name in [name for name in weights if ".in_proj_" in name]:  # early releases stacked the three
        for letter, part in zip("qkv", weights.pop(name).chunk(3), strict=True):
            weights[name.replace("in_proj_", f"{letter}_proj.")] = part
    try:
        shared, activation = weights[EMBEDDINGS[0]], {theirs: ours for ours, theirs in ACTIVATIONS.items()}
        keys = {
            "vocab_size": len(shared),
            "d_model": shared.shape[1],
            "max_position_embeddings": len(weights["encoder.embed_positions.weight"]) - POSITION_OFFSET,
            "scale_embedding": not settings.get("no_scale_embedding", str(settings["arch"]).startswith("bart")),
            "activation_function": activation[settings.get("activation_fn", "gelu")],
        }
        for side in SIDES:
            keys[f"{side}_layers"] = sum(bool(re.fullmatch(rf"{side}.layers.\d+.fc1.bias", name)) for name in weights)
            keys[f"{side}_ffn_dim"] = len(weights[f"{side}.layers.0.fc1.bias"])
            keys[f"{side}_attention_heads"] = settings[f"{side}_attention_heads"]
    except KeyError as error:
        raise UserError(f"{path} is not an mBART: it has no {error}.") from None
    if not all(torch.equal(weights.pop(name, shared), shared) for name in EMBEDDINGS[1:]):
        raise UserError(f"{path} is not an mBART: its embeddings are not shared.")
    kind = "mbart" if "encoder.layer_norm.weight" in weights else "bart"
    for option, usual in {
        "cross_self_attention": False,
        **{f"{s}_normalize_before": kind == "mbart" for s in SIDES},
    }.items():
        if bool(settings.get(option, usual)) != usual:
            raise UserError(f"{path} is not an mBART: transformers has no model with its {option}.")
    config = AutoConfig.for_model(kind, **keys, bos_token_id=BOS, pad_token_id=PAD, eos_token_id=EOS)
    model = AutoModelForSeq2SeqLM.from_config(config)
    wanted = {weight_name(name): weight for name, weight in model.named_parameters()}
    for name in sorted(wanted.keys() | weights.keys()):
        if name not in wanted or name not in weights or wanted[name].shape != weights[name].shape:
            raise UserError(f"{path} is not an mBART: its {name} is missing, unexpected or of another shape.")
        wanted[name].data.copy_(weights[name])
    return model


def _only(folder: Path, pattern: str, option: str) -> Path:
    if len(found := list(folder.glob(pattern))) != 1:
        raise UserError(f"{folder} holds {len(found) or 'no'} {pattern}. Name the file with {option}.")
    return found[0]
