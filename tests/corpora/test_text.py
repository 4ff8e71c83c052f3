import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.text import normalise, sentences

tricky = st.text(st.sampled_from("ae\u0301\u0323 \t\r\n\xa0\u2028\u3000\0\xad\ufeff\u200c\u200d\u0958\u1100\u1161²"))


@given(st.lists(tricky), st.booleans())
def test_normalising_equals_a_plain_version(texts, keep_lines):
    def plain(text):
        text = "".join(character for character in text if character not in "\0\xad\ufeff")
        lines = (" ".join(line.split()) for line in (text.split("\n") if keep_lines else [text]))
        return unicodedata.normalize("NFC", "\n".join(filter(None, lines)))

    assert normalise(pl.Series(texts, dtype=pl.String), keep_lines=keep_lines).to_list() == list(map(plain, texts))


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Smith met J. K. Rowling.|She left!|Did she?|Yes.",
        'He said "stop."|Then he went, e.g. home, on 3.5 legs.',
        "Am 3. Oktober kam er.|Es war spät.",
        "यह घर है।|वह बड़ा है।",
        "هل أنت هنا؟|نعم أنا هنا.|شكرا",
    ],
)
def test_sentences_of_spaced_scripts(marked):
    assert sentences(pl.Series([marked.replace("|", " ")])).to_list() == marked.split("|")


def test_sentences_of_unspaced_scripts_and_lines():
    assert sentences(pl.Series(["他说：“好。”我走了！\n标题", "下一个"])).to_list() == [
        "他说：“好。”",
        "我走了！",
        "标题",
        "下一个",
    ]
