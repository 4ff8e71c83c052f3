import json
import lzma

import pytest

from evaluation.scores import score
from evaluation.textfiles import read_aligned
from storage.errors import UserError
from tests.support import DATA, needs_shared, paradise

WMT22 = DATA / "labelled/wmt22-systems"


@needs_shared
@pytest.mark.parametrize("pair", ["de-en", "en-ja", "en-zh"])
def test_bleu_equals_the_official_wmt22_figure(project, pair):
    language = pair[3:]
    table = [line.split("\t") for line in (WMT22 / "automatic-scores.tsv").read_text().splitlines()]
    official = next(float(row[-1]) for row in table if {pair, "Online-B", "bleu-A"} <= set(row))
    hyp, ref = (
        project.write(name, lzma.decompress((WMT22 / f"generaltest2022.{pair}.{name}.{language}.xz").read_bytes()))
        for name in ("hyp.Online-B", "ref.A")
    )
    bleu, chrf = json.loads(paradise("score", "--hyp", hyp, "--ref", ref, "--language", language, "--json").stdout)[
        "scores"
    ]
    assert (bleu["metric"], chrf["metric"]) == ("bleu", "chrf")
    assert bleu["value"] == pytest.approx(official, abs=1e-3)


def test_chinese_is_not_scored_as_one_word():
    bleu, chrf = score(["我明天要去图书馆看书。"], [["我明天要去图书馆学习。"]], "zh")
    assert bleu["value"] > 60 < chrf["value"]
    assert "tok:zh" in bleu["signature"]


def test_files_are_read_as_saved_and_must_align(project):
    paths = [project.folder / name for name in "abc"]
    for path, content in zip(paths, ["\ufeffone\u2028more\r\n\r\ntwo", "one\u2028more\n\ntwo\n", "one\n"], strict=True):
        project.write(path.name, content)
    assert read_aligned(paths[:2]) == [["one\u2028more", "", "two"]] * 2
    with pytest.raises(UserError, match=r"b has 3 lines and .*c has 1"):
        read_aligned(paths[1:])
