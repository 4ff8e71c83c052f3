"""AraBERT v0.2's preprocessing. One compiled pass does most of it. Only rows that may hold markup meet `re`."""

import html
import re
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Codes = NDArray[np.uint32]
Spans = NDArray[np.int64]
"""For each character, its start and end in the original text."""


def _between(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


PLACEHOLDERS = _LINK, _MAIL, _USER = "[رابط]", "[بريد]", "[مستخدم]"
_RESPELT = dict(zip(_between(0x660, 0x669) + "/", string.digits + "-", strict=True))
_GAP, _DELETED, _ALONE, _ARABIC, _DIGIT, _LATIN = range(6)
_MEMBERS = {
    _DELETED: "\u0640" + _between(0x64B, 0x652),
    _ALONE: re.sub(r"[&\[\]]", "", string.punctuation)
    + _between(0x653, 0x65F)
    + "\u066a\u066b\u066c\u0671\u0672\u0673\u0674\u06da\u0b4d،؛؟«»“”‘’–—…·",
    _ARABIC: _between(0x621, 0x63A) + _between(0x641, 0x64A),
    _DIGIT: string.digits + _between(0x660, 0x669),
    _LATIN: string.ascii_letters + "[]",
}
"""Any other character becomes a space."""
_LAST_CODE = 0x2FFF
_KINDS, _SPELLINGS = np.full(_LAST_CODE + 1, _GAP, np.uint8), np.arange(_LAST_CODE + 1, dtype=np.uint32)
for _kind, _characters in _MEMBERS.items():
    _KINDS[list(map(ord, _characters))] = _kind
_SPELLINGS[list(map(ord, _RESPELT))] = list(map(ord, _RESPELT.values()))

Rule = tuple[str, re.Pattern[str], Callable[[str], str]]
"""Text without which the pattern cannot match, the pattern, and what a match becomes."""


def _placeholder(sign: str, pattern: str, name: str) -> Rule:
    return sign, re.compile(pattern), lambda _: f" {name} "


_HOST, _PATH = "A-Za-z0-9_@:%.+~#=-", "A-Za-z0-9_./~?=%&-"
# A lookbehind keeps a pattern from starting again at each character of a long word.
_RULES: list[Rule] = [
    ("&", re.compile(r"&#?[0-9A-Za-z]{1,40};?"), html.unescape),
    ("", re.compile(f"[{_MEMBERS[_DELETED]}]+"), lambda _: ""),
    _placeholder(".", rf"(?:https?://.)?[{_HOST}]{{2,256}}\.[a-z]{{2,6}}\b[?&/{_HOST}]*", _LINK),
    _placeholder("http", rf"https?://[{_PATH}]+", _LINK),
    _placeholder("www", rf"www[{_PATH}]+", _LINK),
    _placeholder(".com", r"(?<![A-Za-z])[A-Za-z]+\.com", _LINK),
    _placeholder("http", r"http\S*", _LINK),
    _placeholder("www", r"www\S*", _LINK),
    _placeholder("://", "://", _LINK),
    _placeholder("@", r"(?<![\w-])[\w-]+@[\w-]+(?:\.[\w-]+)+", _MAIL),
    _placeholder("@", r"(?<!\S)\S+@\S+", _MAIL),
    _placeholder("@", r"@\w+", _USER),
]
_TAG_RULES: list[Rule] = [
    ("<br", re.compile("<br />"), lambda _: " "),
    (">", re.compile("<[^>]+>?"), lambda tag: " " if tag.endswith(">") else tag),
]
_NO_SPANS = np.empty((0, 2), np.int64)


def clean(texts: Sequence[str], *, keep_tags: bool = False) -> list[str]:
    """Question answering keeps HTML tags."""
    codes, ends = _codes(texts)
    if len(rows := np.flatnonzero(_may_hold_markup(codes, ends, _KINDS))):
        texts, rules = list(texts), _RULES if keep_tags else _RULES + _TAG_RULES
        for row in rows.tolist():
            texts[row], _ = _apply(rules, texts[row], _NO_SPANS)
        codes, ends = _codes(texts)
    return _spaced(codes, ends, _NO_SPANS).split("\n")[:-1]


def clean_with_spans(text: str) -> tuple[str, Spans]:
    """As `clean` with `keep_tags`. A letter's span takes in the marks after it, and a placeholder's the whole link."""
    text, spans = _apply(_RULES, text, np.arange(len(text))[:, None] + np.arange(2))
    places = np.zeros((2 * len(text) + 1, 2), np.int64)
    cleaned = _spaced(*_codes([text]), places)[:-1]
    first, last = places[: len(cleaned)].T
    return cleaned, np.stack([spans[first, 0], spans[last, 1]], 1)


def erased_letters(text: str) -> int:
    """Those that it has no place for, such as Persian and accented ones."""
    return sum(letter.isalpha() and _KINDS[min(ord(letter), _LAST_CODE)] == _GAP for letter in text)


def tokenizer_steps() -> tuple[list[Any], list[Any]]:
    """As much as a `tokenizer.json` can say, as normalisers and pre-tokenizers: all but entities, links and tags."""
    from tokenizers import Regex
    from tokenizers.normalizers import Replace
    from tokenizers.pre_tokenizers import Split

    def members(*kinds: int) -> str:
        return "".join(rf"\x{{{ord(character):X}}}" for kind in kinds for character in _MEMBERS[kind])

    letter, digit = f"[{members(_ARABIC)}]", f"[{members(_DIGIT)}]"
    changes = {f"[{members(_DELETED)}]": "", r"(\D)(?=\1\1)": "", f"[^{members(*_MEMBERS)} ]": " ", **_RESPELT}
    apart = [
        f"[{members(_ALONE)}]",
        *(f"(?<!{a}){a}++(?={b})|(?<={a}){b}+" for a, b in ((digit, letter), (letter, digit))),
    ]
    return [Replace(Regex(old), new) for old, new in changes.items()], [Split(Regex(one), "isolated") for one in apart]


def _apply(rules: Sequence[Rule], text: str, spans: Spans) -> tuple[str, Spans]:
    for sign, pattern, change in rules:
        if sign not in text:
            continue
        parts, kept, done = [], [], 0
        for match in pattern.finditer(text):
            if (new := change(match[0])) != match[0]:
                start, end = match.span()
                parts += [text[done:start], new]
                if len(spans):
                    if start and not new:
                        spans[start - 1, 1] = spans[end - 1, 1]
                    kept += [spans[done:start], np.tile([spans[start, 0], spans[end - 1, 1]], (len(new), 1))]
                done = end
        text, spans = "".join([*parts, text[done:]]), np.concatenate([*kept, spans[done:]]) if kept else spans
    return text, spans


def _codes(texts: Sequence[str]) -> tuple[Codes, Spans]:
    """All characters, and where each row ends."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    return codes, np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()


def _spaced(codes: Codes, ends: Spans, places: Spans) -> str:
    written = np.empty(2 * len(codes) + len(ends), np.uint16)
    return str(written[: _write_words(codes, ends, _KINDS, _SPELLINGS, written, places)].data, "utf-16-le")


@njit(cache=True, nogil=True)
def _may_hold_markup(codes: Codes, ends: Spans, kinds: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Whether a row has one of & < @ :// www htt, or a full stop before two small letters."""
    found, start = np.zeros(len(ends), np.bool_), 0
    for row, end in enumerate(ends):
        a = b = 0
        for c in codes[start:end]:
            if c < 128:
                three = a << 16 | b << 8 | c
                suffix = a == 46 and 97 <= b <= 122 and 97 <= c <= 122
                found[row] |= suffix or c in (38, 60, 64) or three in (0x3A2F2F, 0x777777, 0x687474)
                a, b = b, c
            elif kinds[min(c, _LAST_CODE)] != _DELETED:
                a = b = 0
        start = end
    return found


@njit(cache=True, nogil=True)
def _write_words(
    codes: Codes, ends: Spans, kinds: NDArray[np.uint8], spellings: Codes, written: NDArray[np.uint16], places: Spans
) -> int:
    """A line for each row. Unless `places` is empty, it gets the first and last of the codes behind each character."""
    size = start = 0
    for end in ends:
        line, last, repeats = size, 0, 0
        run = second_last = third_last = _GAP
        for place in range(start, end):
            code = codes[place]
            kind = kinds[min(code, _LAST_CODE)]
            if kind != _DELETED:
                last, repeats = code, repeats + 1 if code == last else 0
            if kind == _DELETED or (repeats > 1 and kind != _DIGIT):
                if len(places) and run != _GAP:
                    places[size - 1, 1] = place
                continue
            if kind != run or kind == _ALONE:
                # Latin letters join their neighbour, unless that is one of a pair of Arabic and digit runs.
                if min(run, kind) < _ARABIC or max(run, kind) < _LATIN:
                    apart = kind != _GAP and size > line
                elif kind == _LATIN:
                    apart = _are_paired(third_last, second_last, run, _GAP)
                else:
                    following, further = _next_run(codes, place, end, kinds, kind)
                    apart = _are_paired(_GAP, kind, following, _next_run(codes, further, end, kinds, following)[0])
                if apart:
                    written[size] = 32
                    if len(places):
                        places[size] = place
                    size += 1
                run, second_last, third_last = kind, run, second_last
            if kind != _GAP:
                written[size] = spellings[code]
                if len(places):
                    places[size] = place
                size += 1
        written[size], size, start = 10, size + 1, end
    return size


@njit(cache=True, nogil=True)
def _are_paired(before: int, first: int, second: int, after: int) -> bool:
    """Of four runs' kinds. Digits pair with the letters after them, and letters with the digits that are left."""
    if first == _DIGIT:
        return second == _ARABIC
    return first == _ARABIC and second == _DIGIT and before != _DIGIT and after != _ARABIC


@njit(cache=True, nogil=True)
def _next_run(codes: Codes, place: int, end: int, kinds: NDArray[np.uint8], run: int) -> tuple[int, int]:
    """Its kind, and where it starts."""
    for further in range(place, end):
        kind = kinds[min(codes[further], _LAST_CODE)]
        if kind != run and kind != _DELETED:
            return kind, further
    return _GAP, end
