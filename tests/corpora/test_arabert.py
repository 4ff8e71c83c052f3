import lzma

import pytest
from arabert.preprocess import ArabertPreprocessor
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import normalizers, pre_tokenizers

from corpora.arabert import clean, clean_with_spans, tokenizer_steps
from tests.support import DATA, needs_shared

ORIGINAL = {
    keep: ArabertPreprocessor("araelectra-base-discriminator", remove_html_markup=not keep) for keep in (False, True)
}
PLAIN = [*"ab1٢عرـَّ[] \n/-،ٰپé۳😀ٔ", "ااا", "12"]
MARKUP = [
    "&amp;",
    "&#1593;",
    "&lt",
    "&",
    "<",
    ">",
    "<br />",
    "<b>",
    "@",
    ".",
    " http",
    "://",
    "www",
    ".com ",
    "ali@a.b ",
]


def texts(parts):
    return st.lists(st.sampled_from(parts), max_size=14).map("".join)


@settings(max_examples=600)
@given(st.lists(texts(PLAIN) | texts(PLAIN + MARKUP) | texts([*"a1ع"]), max_size=5), st.booleans())
def test_it_agrees_with_the_authors_package(rows, keep):
    assert clean(rows, keep_tags=keep) == [ORIGINAL[keep].preprocess(row) for row in rows]


def test_every_character_has_the_same_fate():
    rows = [f"ب{chr(code) * 3}1" for code in [*range(0x3100), 0xD800, 0xFE0F, 0xFEFB, 0x1F600]]
    assert clean(rows) == list(map(ORIGINAL[False].preprocess, rows))


@needs_shared
@pytest.mark.parametrize("code", ["ar", "arz"])
def test_it_agrees_on_wikipedia(code):
    lines = lzma.decompress((DATA / f"mono/wikipedia/{code}.wikiextractor.txt.xz").read_bytes()).decode().split("\n")
    assert clean(lines[::23]) == list(map(ORIGINAL[False].preprocess, lines[::23]))


@settings(max_examples=300)
@given(texts(PLAIN + MARKUP))
def test_spans_run_forwards_through_the_original(text):
    cleaned, spans = clean_with_spans(text)
    assert [cleaned] == clean([text], keep_tags=True)
    kept = spans[[character != " " for character in cleaned]]
    assert (kept[:, 0] < kept[:, 1]).all()
    assert (kept[1:] >= kept[:-1]).all()


def test_each_word_leads_back_to_its_original():
    words = ["مُحَمَّدٌ", "٢٠٢٠", "https://a.org/x?y", "جمـــيلااااا", "&#1593;لي", "@عليّ", "/"]
    text = " 😀 ".join(words)
    cleaned, spans = clean_with_spans(text)
    assert cleaned.split() == ["محمد", "2020", "[رابط]", "جميلاا", "علي", "[مستخدم]", "-"]
    starts = [cleaned.index(word) for word in cleaned.split()]
    assert [text[spans[n, 0] : spans[n + len(w) - 1, 1]] for n, w in zip(starts, cleaned.split(), strict=True)] == words


@settings(max_examples=300)
@given(texts(PLAIN) | texts([*"a1ع"]))
def test_a_tokenizer_file_does_the_same_to_text_without_markup_and_nothing_the_second_time(text):
    steps, cuts = tokenizer_steps()
    splitter = pre_tokenizers.Sequence([*cuts, pre_tokenizers.WhitespaceSplit()])
    (cleaned,) = clean([text])
    for given_text in (text, cleaned):
        words = splitter.pre_tokenize_str(normalizers.Sequence(steps).normalize_str(given_text))
        assert [word for word, _ in words] == cleaned.split()


def test_long_runs_that_almost_match_are_not_searched_again_and_again():
    rows = ["<" * 300_000 + "ب", "ab" * 20_000 + " .com @", "&#" + "9" * 5000]
    assert [len(row) for row in clean([f"> {row}" for row in rows])] == [7, 40_010, 4962]
