import json
import lzma

import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF

from evaluation.procedures import procedure_for
from evaluation.scores import score
from evaluation.textfiles import read_aligned
from storage.errors import UserError
from tests.support import DATA, needs_shared, paradise

WMT22 = DATA / "labelled/wmt22-systems"


def wmt22(pair, name):
    return WMT22 / f"generaltest2022.{pair}.{name}.{pair[3:]}.xz"


@needs_shared
@pytest.mark.parametrize("pair", ["de-en", "en-ja", "en-zh"])
@pytest.mark.parametrize("system", ["Online-B", "Online-W", "JDExploreAcademy"])
def test_bleu_equals_the_official_wmt22_figure(pair, system):
    table = [line.split("\t") for line in (WMT22 / "automatic-scores.tsv").read_text().splitlines()]
    official = next(float(row[-1]) for row in table if {pair, system, "bleu-A"} <= set(row))
    files = ["--hyp", wmt22(pair, f"hyp.{system}"), "--ref", wmt22(pair, "ref.A")]
    options = ["--language", pair[3:], *["--tokenize", "char"] * (pair == "en-ja"), "--json"]
    bleu, chrf = json.loads(paradise("score", *files, *options).stdout)["scores"]
    assert (bleu["metric"], chrf["metric"]) == ("bleu", "chrf")
    assert bleu["value"] == pytest.approx(official, abs=1e-4)


@needs_shared
def test_two_references_and_the_interval_agree_with_sacrebleu():
    hyp, *refs = (
        lines[:500] for lines in read_aligned([wmt22("de-en", n) for n in ("hyp.Online-B", "ref.A", "ref.B")])
    )
    for ours, metric in zip(score(hyp, refs, "en"), (BLEU(), CHRF()), strict=True):
        theirs = metric.corpus_score(hyp, refs, n_bootstrap=1000)
        assert (ours["value"], ours["signature"][:7]) == (pytest.approx(theirs.score), "nrefs:2")
        assert np.diff(ours["interval"])[0] / 2 == pytest.approx(theirs._ci, rel=0.15)


@pytest.mark.parametrize(
    ("language", "hypothesis", "reference", "named"),
    [
        ("zh", "我明天要去图书馆看书。", "我明天要去图书馆学习。", "tok:zh"),
        ("th", "พรุ่งนี้ฉันจะไปห้องสมุดเพื่ออ่านหนังสือ", "พรุ่งนี้ฉันจะไปห้องสมุดเพื่อเรียน", "pythainlp"),
        ("ja", "私は明日図書館へ本を読みに行きます。", "私は明日図書館へ本を借りに行きます。", "ja-mecab"),
    ],
)
def test_a_sentence_without_spaces_is_not_scored_as_one_word(language, hypothesis, reference, named):
    bleu, chrf = score([hypothesis], [[reference]], language)
    assert 50 < bleu["value"] < 100 > chrf["value"] > 50
    assert named in bleu["signature"]


@pytest.mark.parametrize(
    ("language", "line", "prepared"),
    [
        ("ro", "Ţara „noastră” şi pâinea, în 2016.", 'Tara " noastra " si painea , in 2016 .'),
        ("hi", "यह \u095bरूरी है, ठीक।", "यह ज\u093cरूरी है , ठीक ।"),
        ("si", "ශ්\u200dරී ලංකාව.", "ශ්රී ලංකාව ."),
        ("ar", "ذَهَبَ إلى المدرسة، و قرأ ١٢ كتابـاً؟", "ذهب الي المدرسه , وقرا 12 كتابا ?"),
        ("ja", "本 を　読む", "本を読む"),
        ("hi_Latn", "Yah, thik.", "Yah, thik."),
    ],
)
def test_appendix_cs_procedures(language, line, prepared):
    assert procedure_for(language).load()(line) == prepared


def test_only_substitutes_are_labelled_not_comparable():
    languages = "ar de en es hi ja ne ro si th tr vi zh".split()
    assert [code for code in languages if "not-comparable" in procedure_for(code).signature] == ["ar", "ja"]
    assert "procedure" not in score(["a"], [["a"]], "ro", "13a")[0]["signature"]


def test_files_are_read_as_saved_and_must_align(project):
    paths = [project.folder / name for name in ("a", "b.xz", "c")]
    contents = ["\ufeffone\u2028more\r\n\r\ntwo\r\n \r\n", lzma.compress("one\u2028more\n\ntwo\n".encode()), "one\n"]
    for path, content in zip(paths, contents, strict=True):
        project.write(path.name, content)
    assert read_aligned(paths[:2]) == [["one\u2028more", "", "two"]] * 2
    with pytest.raises(UserError, match=r"b\.xz has 3 lines and .*c has 1"):
        read_aligned(paths[1:])
