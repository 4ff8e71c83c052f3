"""The steps that turn a snapshot's text into ids, for its own tokenizer or for a published checkpoint's."""

from collections.abc import Callable, Mapping
from typing import Any

from corpora.settings import TOKENIZE, CleanSettings, TokenizeSettings, Validation
from dictionaries.settings import LEXICON
from flows.recipe.model import Recipe
from storage.snapshots import Snapshot
from storage.steps import Output, Step

WHOLE = Validation(share=0)


def token_steps(
    recipe: Recipe,
    data: Snapshot,
    tokenizer: Any,
    *,
    suffix: str = "",
    tokens: Mapping[str, Any] | None = None,
    offer: Callable[[Step], Step] = lambda step: step,
) -> dict[str, Any]:
    """`data` may hold steps in place of outputs. `tokens` are the sources' ids, if they are already at hand."""
    text, sources = data.outputs["text"], data.description["sources"]

    def tokenize(subject: str, rows: Any, place: int, validation: Validation, newest: Any = None) -> Step:
        settings = TokenizeSettings(source=place, validation=validation, validation_from=newest)
        return offer(Step(TOKENIZE, subject + suffix, settings, {"text": rows, "tokenizer": tokenizer}))

    texts = [source for source in sources if source["kind"] != "dictionary"]
    tokens = tokens or {
        s["name"]: tokenize(s["name"], text[s["name"]], s["place"], recipe.validation, s.get("validation_from"))
        for s in texts
    }
    tasks = {}
    for task in (task for task in recipe.tasks if task.kind == "translation"):
        splits = data.outputs["splits"][task.name]
        train = [
            tokenize(
                f"{task.name}{f'-{n + 1}' * (source_count(rows) > 1)} train",
                rows,
                n,
                WHOLE if splits["valid"] else recipe.validation,
            )
            for rows in splits["train"]
            for n in range(source_count(rows))
        ]
        train += [tokens[source["name"]] for source in task.borrowed(texts)]
        valid = [tokenize(f"{task.name} valid", rows, 0, WHOLE) for rows in splits["valid"]]
        tasks[task.name] = {"train": train, "valid": valid[0] if valid else None}
    lists = {tuple(sorted(s["languages"])): text[s["name"]] for s in sources if s["kind"] == "dictionary"}
    inputs = {"word_lists": list(lists.values()), "tokenizer": tokenizer}
    lexicon = Step(LEXICON, suffix.strip(), recipe.lexicon, inputs) if lists and recipe.method == "paradise" else None
    return {"tokenizer": tokenizer, "tokens": tokens, "lexicon": lexicon, "translation": tasks}


def source_count(rows: Step | Output) -> int:
    if isinstance(rows, Output):
        return len(rows.facts["sources"])
    return len(rows.settings.sources) if isinstance(rows.settings, CleanSettings) else 1
