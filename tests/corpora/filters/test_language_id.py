import polars as pl
import pytest

from corpora.filters.language_id import LanguageCheck
from corpora.filters.settings import LanguageId
from flows.plan import make_plan
from flows.request import make_request
from storage.errors import UserError
from storage.steps import File
from tests.support import DATA, LID, bitext, dictionary, mono, needs_shared, ntrex

pytestmark = needs_shared
FILTERS = {"language_id": {"model": LID}}


def test_newlines_capitals_and_empty_rows_give_one_answer_each():
    texts = [
        "Das ist ein Haus.",
        "Menu\nDas ist ein langer deutscher Satz über das Wetter.",
        "",
        "DAS WETTER IST HEUTE SEHR SCHÖN.",
    ]
    check = LanguageCheck(File(LID, "", ""), LanguageId(min_characters=1), "en")
    doubts, others = check.doubts(pl.Series(texts))
    assert (list(doubts > 0.8), others) == ([True, True, False, True], {"de": 3})


def test_short_phrases_are_not_judged_and_a_source_can_opt_out(project):
    lines = [
        "Taxi!\tTaxi!",
        "No.\tNo.",
        "Thanks.\tAsante.",
        "The weather is very nice today.\tDas Wetter ist heute sehr schön.",
    ]
    source = bitext(project.write("a.tsv", lines), ("en", "sw"))
    assert project.one(source, filters=FILTERS)["dropped"] == {"language": 1}
    assert project.one({**source, "filters": {"language_id": "none"}}, filters=FILTERS)["dropped"] == {}


def test_a_language_without_a_label_is_kept_and_plan_names_a_model(project):
    tigrinya = mono(DATA / "parallel/ntrex-extra/newstest2019-ref.tir.txt.xz", "ti")
    assert project.one(tigrinya, filters=FILTERS)["rows_kept"] > 0.99 * 1997
    (warning,) = make_plan(make_request(project.recipe([tigrinya], filters={}), home=str(project.home)))["warnings"]
    assert "no label for 'ti'" in warning
    assert "nllb-lid knows it" in warning


@pytest.mark.parametrize(
    ("source", "found"),
    [
        (dictionary(DATA / "dictionaries/mislabelled/en-sw.actually-swedish.txt.xz", ("en", "sw")), "sv"),
        (dictionary(DATA / "dictionaries/muse/en-de.txt.xz", ("de", "en")), "en"),
        (mono(ntrex("fr"), "es"), "fr"),
        (bitext([ntrex("en"), ntrex("hi")], ("en", "ne")), "hi"),
    ],
)
def test_a_source_mostly_in_another_language_is_an_error(project, source, found):
    with pytest.raises(UserError, match=f"most of that text is in '{found}'"):
        project.one(source, filters=FILTERS)


def test_one_quotation_does_not_condemn_a_document():
    own = "The weather was very nice today, so we went out. " * 40
    quoted = "Il fait très beau aujourd'hui, donc nous sortons. " * 8
    doubts, _ = LanguageCheck(File(LID, "", ""), LanguageId(), "en").doubts(pl.Series([own + quoted + own, quoted * 5]))
    assert list(doubts > 0.8) == [False, True]


def test_a_dictionary_that_covers_nothing_drops_no_pair(project):
    sources = [
        bitext([ntrex("en"), ntrex("ja")], ("en", "ja")),
        dictionary(project.write("a.txt", ["cat 猫"]), ("en", "ja")),
    ]
    assert "misaligned" not in project.prepare(sources, filters=FILTERS)["sources"][0]["dropped"]
