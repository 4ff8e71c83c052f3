import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.filters.characters import DIGIT, Text, kind, point
from storage.errors import UserError
from tests.support import bitext, mono, rows

LIBRARY = "I am going to the library to study tomorrow."
GOOD = {
    "de": "Das Haus.",
    "zh": "房子。",
    "ja": "家です。",
    "th": "บ้าน",
    "ne": "घर।",
    "mt": "Id-dar.",
    "sw": "Nyumba.",
    "ru": "Дом.",
}


@pytest.mark.parametrize(
    ("language", "source", "target", "reason"),
    [
        ("zh", LIBRARY, "我明天要去图书馆学习。", None),
        ("ja", LIBRARY, "明日は図書館で勉強します。", None),
        ("th", LIBRARY, "พรุ่งนี้ฉันจะไปเรียนที่ห้องสมุด", None),
        ("zh", LIBRARY, "好。", "length_ratio"),
        ("mt", "on 12 May", "fit-12 ta' Mejju", None),
        ("ne", "in 2019", "२०१९ मा", None),
        ("de", "1,500.5", "1.500,5", None),
        ("de", "It ends at 3 pm.", "Es endet um 15 Uhr.", None),
        ("zh", "5 million people", "500万人", None),
        ("th", "in 2019", "ในปี ๒๕๖๒", None),
        ("de", "12 cats", "zwölf Katzen", None),
        ("de", "12 cats", "47 Katzen", "numbers"),
        ("ne", "in 2019", "१८७५ मा", "numbers"),
        ("sw", "Taxi!", "Taxi!", None),
        ("sw", "No.", "No.", None),
        ("de", LIBRARY, LIBRARY.upper(), "untranslated"),
        ("ru", LIBRARY, "Morgen lerne ich in der Bibliothek.", "script"),
        ("de", "<p>A cat.</p>", "<p>Eine Katze.</p>", "markup"),
        ("de", "The <unk> and <script> tokens", "Die Zeichen <unk> und <script>", None),
        ("de", "For the bears.", "FÃ¼r die BÃ¤ren.", "misdecoded"),
        ("de", "Buy it now. " * 12, "Jetzt kaufen. " * 10, "repetition"),
        ("de", "* * *", "* * *", "no_letters"),
        ("de", "a " + "=" * 40, "b " + "=" * 40, "few_letters"),
    ],
)
def test_pairs(project, language, source, target, reason):
    path = project.write("a.tsv", [f"The house.\t{GOOD[language]}", f"{source}\t{target}"])
    assert project.one(bitext(path, ("en", language)))["dropped"] == ({reason: 1} if reason else {})


def test_length_ratios_are_centred_on_the_source(project):
    pairs = [
        f"word{'x' * (n % 40)} and so on here\t{'Wort' + 'y' * (n // 40)} {'z' * (55 + 2 * (n % 40))}"
        for n in range(200)
    ]
    odd = ["a" * 20 + "\t" + "b" * 100, "a" * 100 + "\t" + "b" * 50]
    source = project.one(bitext(project.write("a.tsv", pairs + odd)))
    assert [len(first) for first, _ in rows(source) if first[0] == "a"] == [20]
    assert source["calibration"]["length_ratio"] == pytest.approx(2, abs=0.15)


def test_a_source_in_another_script_is_an_error_that_names_the_way_out(project):
    path = project.write("a.txt", [f"Ovo je rečenica broj {n} na latinici." for n in range(20)])
    with pytest.raises(UserError, match="sr_Latn"):
        project.one(mono(path, "sr"))
    assert project.one(mono(path, "sr_Latn"))["rows_kept"] == 20


def test_boilerplate_lines_leave_their_documents(project):
    documents = [
        f"Home | About us\nStory {n} begins here.\n“Yes.”\nThis site uses cookies to improve your visit.\n"
        for n in range(30)
    ]
    path = project.write("a.txt", [*documents, "Home | About us\nThis site uses cookies to improve your visit.\n"])
    source = project.one(mono(path, documents="blank-line"))
    assert sorted(rows(source)) == sorted(f"Story {n} begins here.\n“Yes.”" for n in range(30))
    assert source["dropped"] == {"boilerplate": 1}


@given(st.lists(st.text(st.characters(codec="utf-8", max_codepoint=0x1FFFF))))
def test_every_character_is_read_and_digits_keep_their_value(texts):
    text = Text.of(pl.Series(texts, dtype=pl.String))
    assert list(text.offsets[1:] - text.offsets[:-1]) == list(map(len, texts))
    for character, code in zip("".join(texts), text.codes, strict=True):
        if character.isdecimal():
            assert (kind(code), chr(point(code))) == (DIGIT, str(int(character)))
