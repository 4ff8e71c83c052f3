"""Model cards. Scores come after a model is published, so its card lies in the folder but is no part of the output."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml

from corpora.pieces import normaliser_of
from evaluation.table_formats import markdown_table, markdown_text
from storage.manifests import read_manifest, write_manifest, written_aside

CARD, SCORES = "README.md", "scores.json"
_LABELS = ("model", "task", "subset", "head", "seed", "metric")
_SHOWN = (*_LABELS[1:], "value", "interval", "overlap", "signature")
_ONE_DIRECTION = """\
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForSeq2SeqLM.from_pretrained(folder)
ids = model.generate(**tokenizer(text, return_tensors="pt"))
result = tokenizer.decode(ids[0], skip_special_tokens=True)
"""
_TAGGED = """\
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForSeq2SeqLM.from_pretrained(folder)
first, second = (tokenizer.convert_tokens_to_ids(model.config.language_tags[code]) for code in (source, target))
start = [tokenizer.bos_token_id] if model.config.starts_with_bos else []
inputs = torch.tensor([start + tokenizer(text).input_ids + [first]])
ids = model.generate(inputs, decoder_input_ids=torch.tensor([[second, *start]]), decoder_start_token_id=second)
result = tokenizer.decode(ids[0], skip_special_tokens=True)
"""
_STOCK_HEAD = """\
from transformers import AutoModelForSequenceClassification, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForSequenceClassification.from_pretrained(folder)
logits = model(**tokenizer(*texts, return_tensors="pt")).logits  # one text, or two
result = model.config.id2label[logits.argmax().item()]
"""
_OWN_HEAD = """\
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
head = load_file(f"{folder}/head.safetensors")  # transformers has no class for this head
states = model(**tokenizer(*texts, return_tensors="pt"))  # one text, or two
features = states.encoder_last_hidden_state[0, 0]
if model.config.head == "encoder-decoder":
    features = torch.cat([features, states.last_hidden_state[0, -1]])
logits = head["out_proj.weight"] @ (head["dense.weight"] @ features + head["dense.bias"]).tanh() + head["out_proj.bias"]
result = model.config.id2label[logits.argmax().item()]
"""
_ANSWERS = """\
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForQuestionAnswering.from_pretrained(folder)
inputs = tokenizer(question, context, return_offsets_mapping=True, return_tensors="pt")  # a context that fits the model
offsets, inside = inputs.pop("offset_mapping")[0], [n for n, text in enumerate(inputs.sequence_ids()) if text == 1]
output = model(**inputs)
sums = output.start_logits[0, inside, None] + output.end_logits[0, None, inside]
first, last = divmod((sums - sums.min() + 1).triu().tril(29).argmax().item(), len(inside))
result = context[offsets[inside[first], 0] : offsets[inside[last], 1]]
"""
_DETECTOR = """\
from transformers import AutoModelForPreTraining, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForPreTraining.from_pretrained(folder)
result = model(**tokenizer(text, return_tensors="pt")).logits.sigmoid()  # each token's chance of being a replacement
"""
_PREPROCESSING = {
    True: "The tokenizer applies AraBERT v0.2's preprocessing, apart from its rules for HTML, links and mentions.\n",
    False: "Text must first go through AraBERT v0.2's preprocessing, which `paradise answer` does.\n",
}
"""By whether the vocabulary is the recipe's own."""
_BODY = """\
from transformers import AutoModel, AutoTokenizer

tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
result = model(**tokenizer(text, return_tensors="pt")).last_hidden_state
"""


def write_cards(result: Mapping[str, Any]) -> None:
    for model in result.get("models", []):
        with written_aside(Path(model["path"]) / CARD) as aside:
            aside.write_text(_card(result, model), encoding="utf-8")


def _all_scores(result: Mapping[str, Any], path: str) -> list[dict[str, Any]]:
    """Its own and those of models fine-tuned from it. A score of an earlier run stays until a newer one replaces it."""
    children = {other["path"] for other in result["models"] if other["parent"] == path}
    new = [
        {"model": "as it is" if score["model"] == path else "after fine-tuning", **{key: score[key] for key in _SHOWN}}
        for score in result["scores"]
        if score["model"] in {path, *children}
    ]
    earlier = (read_manifest(Path(path) / SCORES) or {}).get("scores", [])
    scores = list({tuple(score[key] for key in _LABELS): score for score in [*earlier, *new]}.values())
    write_manifest(Path(path) / SCORES, {"scores": scores})
    return scores


def _card(result: Mapping[str, Any], model: Mapping[str, Any]) -> str:
    config = json.loads((Path(model["path"]) / "config.json").read_bytes())
    name = " ".join(filter(None, [result["recipe"], *(model[key] for key in ("variant", "task", "subset", "head"))]))
    origin = (
        f"the checkpoint {model['checkpoint']}, whose data and licence also apply"
        if model["checkpoint"]
        else "random weights"
    )
    credits = [credit for credit in result["credits"] if credit["name"] in model["data"]]
    columns = ("name", "kind", "languages", "from", "licence", "citation")
    header = {"library_name": "transformers", "language": config.get("languages", []), "tags": ["paradise-flows"]}
    parts = [
        f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n",
        f"# {markdown_text(name)}\n",
        f"Made by paradise-flows from {markdown_text(origin)}, with snapshot {result['snapshot']}.\n",
        f"## Use\n\n```python\n{_usage(config, Path(model['path']))}```\n",
        *[_PREPROCESSING[not model["checkpoint"]]] * bool(normaliser_of(Path(model["path"]))),
        "## Data\n",
        markdown_table(columns, ([credit[key] for key in columns] for credit in credits))
        if credits
        else "None was added.\n",
        "## Scores\n",
        _scores(_all_scores(result, model["path"])),
        f"## Settings\n\n{indent(yaml.safe_dump(model['settings'], sort_keys=False, default_flow_style=None), '    ')}",
    ]
    return "\n".join(parts)


def _usage(config: Mapping[str, Any], folder: Path) -> str:
    if config["architectures"][0].endswith("ForSequenceClassification"):
        return _STOCK_HEAD
    if config["architectures"][0].endswith("ForQuestionAnswering"):
        return _ANSWERS
    if config["architectures"][0] == "ElectraForPreTraining":
        return _DETECTOR
    if (folder / "head.safetensors").exists():
        return _OWN_HEAD
    if "language_tags" not in config:
        return _BODY
    has_start = "decoder_start_token_id" in json.loads((folder / "generation_config.json").read_bytes())
    return _ONE_DIRECTION if has_start else _TAGGED


def _scores(scores: Sequence[Mapping[str, Any]]) -> str:
    rows = [
        [
            *(score[key] for key in _LABELS),
            f"{score['value']:.1f}",
            "{:.1f} to {:.1f}".format(*score["interval"]),
            None if score["overlap"] is None else f"{score['overlap']:.1%}",
            score["signature"],
        ]
        for score in scores
    ]
    headers = [*_LABELS, "score", "95% interval", "overlap", "signature"]
    return markdown_table(headers, rows) if rows else "It has not been scored.\n"
