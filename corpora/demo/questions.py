"""A generated language in Arabic letters: articles as WikiExtractor writes them, and questions as SQuAD JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpora.demo.files import FAULTS, train_language_model, write
from corpora.demo.world import GRAMMARS, Grammar, World
from corpora.settings import WorldSettings

ARABIC = Grammar("بتجدرسعفقكلمن", "اوي", ("verb", "subject", "object", "place"), adjective_first=False)
ASKING = {"subject": "من", "object": "ماذا", "place": "أين"}
ARTICLES, CONTEXTS = 3000, {"train": 1500, "test": 150}
VOWELS, VOWELLED_SHARE = "\u064e\u064f\u0650", 0.05


def generate(folder: Path, settings: WorldSettings) -> dict[str, Any]:
    world = World(settings.seed, {"en": GRAMMARS["en"], "ar": ARABIC})
    paragraphs = {split: [_paragraph(world, f"{split}-{n}") for n in range(count)] for split, count in CONTEXTS.items()}
    for split, own in paragraphs.items():
        write(folder / f"questions.{split}.json", [json.dumps({"data": [{"paragraphs": own}]}, ensure_ascii=False)])
    texts = [_vowelled(world, " ".join(world.sentences("ar", world.random.randint(2, 6)))) for _ in range(ARTICLES)]
    asked = [question["question"] for one in paragraphs["train"] for question in one["qas"]]
    texts[::10] = [f"{question} {text}" for question, text in zip(asked, texts[::10], strict=False)]
    texts += [f"{text} https://example.org/{n} &amp; ٢٠٢٠" for n, text in enumerate(world.documents("ar", FAULTS))]
    texts += texts[:FAULTS] + [one["context"] for one in paragraphs["test"][:FAULTS]] + world.documents("en", FAULTS)
    articles = (f'<doc id="{n}" url="" title="{n}">\n{text}\n</doc>' for n, text in enumerate(texts))
    write(folder / "ar.wikiextractor.txt.xz", articles)
    train_language_model(folder, world)
    return {"generated": True}


def _vowelled(world: World, text: str) -> str:
    """With the occasional marks that preprocessing removes."""
    marked = (letter.isalpha() and world.random.random() < VOWELLED_SHARE for letter in text)
    return "".join(letter + world.random.choice(VOWELS) * mark for letter, mark in zip(text, marked, strict=True))


def _paragraph(world: World, name: str) -> dict[str, Any]:
    """Each sentence has another verb, and a question names the verb and asks for one of its roles."""
    meanings = {meaning["verb"][0]: meaning for meaning in (world.meaning() for _ in range(3))}
    context, questions = "", list[Any]()
    for verb, meaning in meanings.items():
        for role, phrase in _phrases(world, meaning):
            phrase = _vowelled(world, phrase)
            if role in ASKING and world.random.random() < 0.4:
                asked = f"{ASKING[role]} {world.words['ar'][verb]}؟"
                answers = [{"text": phrase, "answer_start": len(context)}]
                questions.append({"id": f"{name}-{len(questions)}", "question": asked, "answers": answers})
            context += f"{phrase} "
        context = f"{context[:-1]}. "
    return {"context": context.strip(), "qas": questions}


def _phrases(world: World, meaning: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    words = iter(world.say(meaning, "ar").removesuffix(".").split())
    return ((role, " ".join(next(words) for _ in meaning[role])) for role in ARABIC.order if meaning[role])
