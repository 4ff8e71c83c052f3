"""Questions with windows of their contexts, and the way from a window's tokens back to the original text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from corpora.arabert import Spans as Places
from corpora.arabert import clean_with_spans
from corpora.pieces import prepared
from training.batches.blocks import Index, Tokens
from training.batches.maker import Sequences
from training.encoded import Encoded
from training.settings import Spans


class Question(NamedTuple):
    context: str
    question: str
    answers: Sequence[str] = ()
    starts: Sequence[int] = ()

    def without_blanks(self) -> Question:
        """Some copies of test sets, such as XTREME's, have an empty text in place of each answer."""
        kept = [n for n, answer in enumerate(self.answers) if answer.strip()]
        return self._replace(answers=[self.answers[n] for n in kept], starts=[self.starts[n] for n in kept])

    def answer_span(self) -> tuple[int, int] | None:
        """Of the first answer that the context holds. Published offsets can be wrong, and spacing can differ."""
        for answer, given in zip(self.answers, self.starts, strict=True):
            if words := answer.split():
                start = given + len(answer) - len(answer.lstrip())
                if given >= 0 and self.context.startswith(answer.strip(), start):
                    return start, start + len(answer.strip())
                found = [match.span() for match in re.finditer(r"\s*".join(map(re.escape, words)), self.context)]
                if found:
                    return min(found, key=lambda span: abs(span[0] - given))
        return None


@dataclass(frozen=True)
class Windows:
    encoded: Encoded
    question: Index
    """Of each window."""
    lead: Index
    """The tokens before its part of the context."""
    first: Index
    count: Index
    """Where in the context's tokens that part starts, and how many it has."""
    places: list[Places]
    """For each question, where its context's tokens lie in the original text."""

    @classmethod
    def of(cls, questions: Sequence[Question], tokenizer: Any, normaliser: str | None, settings: Spans) -> Windows:
        """A question takes at most half of a window, and windows overlap by an answer's length if they can."""
        frame = _Frame.of(tokenizer)
        room = max(settings.max_tokens - frame.size, 2)
        contexts = _tokenized(list(dict.fromkeys(one.context for one in questions)), tokenizer, normaliser)
        asked = prepared(normaliser, [one.question.strip() for one in questions], keep_tags=True)
        ids, segments, layout = [], [], []
        for n, encoding in enumerate(tokenizer.encode_batch_fast(asked, add_special_tokens=False)):
            question = encoding.ids[: min(settings.max_question, room // 2)]
            (context, _) = contexts[questions[n].context]
            width = room - len(question)
            step = min(settings.stride, max(width - settings.max_answer, width // 2, 1))
            for first in range(0, max(len(context) - width, 0) + step, step):
                part = context[first : first + width]
                pieces = [frame.ids[0], question, frame.ids[1], part, frame.ids[2]]
                ids.append(np.concatenate(pieces, dtype=np.int32, casting="unsafe"))
                segments.append(np.repeat(frame.segments, frame.repeats(len(question), len(part))))
                layout.append((n, sum(map(len, pieces[:3])), first, len(part)))
        encoded = Encoded(Sequences.join(ids), Sequences.join(segments))
        places = [contexts[q.context][1] for q in questions]
        return cls(encoded, *np.array(layout).T, places)  # type: ignore[call-arg]

    def labels(self, questions: Sequence[Question]) -> tuple[Index, Index]:
        """Each window's first and last token of the answer, and the questions whose context lacks their answer.

        A window without the whole answer points to its own first token, unless no window has more of the answer. An
        answer that preprocessing erases runs from the token before it to the one after.
        """
        tokens = np.full((len(questions), 2), -1)
        for n, (question, places) in enumerate(zip(questions, self.places, strict=True)):
            if len(places) and (span := question.answer_span()):
                first, last = (places[:, 1] <= span[0]).sum(), (places[:, 0] < span[1]).sum() - 1
                tokens[n] = np.clip(sorted([first, last]), 0, len(places) - 1)
        within = tokens[self.question] - self.first[:, None]
        within = np.stack([np.maximum(within[:, 0], 0), np.minimum(within[:, 1], self.count - 1)], 1)
        held, most = within[:, 1] - within[:, 0], np.zeros(len(questions), np.int64)
        np.maximum.at(most, self.question, held)
        return (within + self.lead[:, None]) * (held == most[self.question])[:, None], np.flatnonzero(tokens[:, 0] < 0)

    def span(self, window: int, start: int, end: int) -> tuple[int, int]:
        """In the original text, from a window's first and last token."""
        places, shift = self.places[self.question[window]], self.first[window] - self.lead[window]
        return int(places[start + shift, 0]), int(places[end + shift, 1])


class _Frame(NamedTuple):
    """What a tokenizer puts before, between and after two texts."""

    ids: list[list[int]]
    segments: list[int]
    """Of those tokens, with one for each text in its place."""

    @classmethod
    def of(cls, tokenizer: Any) -> _Frame:
        pair = tokenizer.encode("a", "a")
        owners = pair.sequence_ids
        (a, b), (c, d) = ((owners.index(n), len(owners) - owners[::-1].index(n)) for n in (0, 1))
        segments = pair.type_ids[: a + 1] + pair.type_ids[b : c + 1] + pair.type_ids[d:]
        return cls([pair.ids[:a], pair.ids[b:c], pair.ids[d:]], segments)

    @property
    def size(self) -> int:
        return sum(map(len, self.ids))

    def repeats(self, first: int, second: int) -> list[int]:
        before, between, after = ([1] * len(part) for part in self.ids)
        return [*before, first, *between, second, *after]


def _tokenized(contexts: list[str], tokenizer: Any, normaliser: str | None) -> dict[str, tuple[Tokens, Places]]:
    found = {}
    for start in range(0, len(contexts), 1000):
        texts = contexts[start : start + 1000]
        cleaned = [clean_with_spans(text) if normaliser else (text, None) for text in texts]
        encodings = tokenizer.encode_batch([text for text, _ in cleaned], add_special_tokens=False)
        for text, (_, spans), encoding in zip(texts, cleaned, encodings, strict=True):
            places = np.array(encoding.offsets, np.int64).reshape(-1, 2)
            if spans is not None:
                places = np.stack([spans[np.minimum(places[:, 0], len(spans) - 1), 0], spans[places[:, 1] - 1, 1]], 1)
            found[text] = np.array(encoding.ids, np.int32), places
    return found
