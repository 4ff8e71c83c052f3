"""Toy languages that say the same things with other words, scripts and word orders."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from random import Random

TOPICS = {
    "people": "baker child cook doctor farmer king miller painter queen sailor".split(),
    "animals": "bear bird dog fish fox goat horse rabbit tiger wolf".split(),
    "things": "boat bridge cloud garden house lamp river stone tower tree".split(),
}
WORDS = {
    "noun": [noun for nouns in TOPICS.values() for noun in nouns],
    "verb": """admires calls carries draws feeds finds follows greets hears helps hides moves remembers sees
        watches""".split(),
    "adjective": "angry brave calm clever dark gentle green happy heavy old proud quiet small tall young".split(),
    "place": "above behind beside near under".split(),
}
ALL_WORDS = [word for words in WORDS.values() for word in words]

Meaning = dict[str, list[str]]
"""English words by role: the subject, verb, object and place."""


@dataclass(frozen=True)
class Grammar:
    onsets: str
    rhymes: str
    order: tuple[str, ...]
    adjective_first: bool = True
    space: str = " "
    stop: str = "."


GRAMMARS = {
    "en": Grammar("", "", ("subject", "verb", "object", "place")),
    "ru": Grammar("бвгдзклмнпрст", "аеиоуя", ("place", "subject", "verb", "object"), adjective_first=False),
    "hi": Grammar("कगचजतदनपबमरलस", "ािीुेो", ("subject", "place", "object", "verb"), stop="।"),
    "zh": Grammar(
        "山水木火土日月人大小天中石田", "子头儿门马鸟", ("subject", "place", "verb", "object"), space="", stop="。"
    ),
}


class World:
    def __init__(self, seed: int, grammars: Mapping[str, Grammar] = GRAMMARS) -> None:
        self.random, self.grammars = Random(seed), grammars
        self.words = {language: self._invent(grammar) for language, grammar in grammars.items()}
        self._said: set[str] = set()

    def _invent(self, grammar: Grammar) -> dict[str, str]:
        if not grammar.onsets:
            return {word: word for word in ALL_WORDS}
        syllables = ["".join(letters) for letters in product(grammar.onsets, grammar.rhymes)]
        forms = ["".join(parts) for parts in product(syllables, repeat=2 if grammar.space else 1)]
        return dict(zip(ALL_WORDS, self.random.sample(forms, len(ALL_WORDS)), strict=True))

    def meaning(self, topic: str | None = None) -> Meaning:
        """One that has not been drawn before, so no test sentence is in the training data by chance.

        Its nouns share a topic, so that, as in real text, a word's company tells something of it.
        """
        pick = self.random.choice
        nouns = TOPICS[topic or pick(list(TOPICS))]
        while True:
            subject, thing, spot = (
                [pick(WORDS["adjective"]), pick(nouns)][self.random.randrange(2) :] for _ in range(3)
            )
            meaning = {"subject": subject, "verb": [pick(WORDS["verb"])], "object": thing}
            meaning["place"] = [pick(WORDS["place"]), *spot] if self.random.random() < 0.5 else []
            if (said := self.say(meaning, "en")) not in self._said:
                self._said.add(said)
                return meaning

    def say(self, meaning: Meaning, language: str) -> str:
        grammar, words = self.grammars[language], []
        for role in grammar.order:
            lead, phrase = (meaning[role][:1], meaning[role][1:]) if role in ("place", "verb") else ([], meaning[role])
            article = ["the"] if language == "en" and phrase else []
            words += [*lead, *article, *(phrase if grammar.adjective_first else phrase[::-1])]
        return grammar.space.join(self.words[language].get(word, word) for word in words).capitalize() + grammar.stop

    def sentences(self, language: str, count: int) -> list[str]:
        return [self.say(self.meaning(), language) for _ in range(count)]

    def documents(self, language: str, count: int) -> list[str]:
        return [
            self.grammars[language].space.join(self.sentences(language, self.random.randint(1, 4)))
            for _ in range(count)
        ]

    def pairs(self, first: str, second: str, count: int) -> list[tuple[str, str]]:
        meanings = [self.meaning() for _ in range(count)]
        return [(self.say(meaning, first), self.say(meaning, second)) for meaning in meanings]

    def labelled(self, language: str, count: int) -> list[tuple[str, str]]:
        """Sentences with their topics, each as often."""
        return [(self.say(self.meaning(topic), language), topic) for topic in list(TOPICS) * (count // len(TOPICS))]
