"""Tables as spreadsheets save them."""

import csv
import io

import pytest

from tests.support import bitext, mono, rows

PAIRS = [('He said "hello" to her.', "Er sagte „hallo“ zu ihr."), ('"Come in, please."', '"Komm bitte herein."')]
PAIRS += [("The door is open.", "Die Tür ist offen.")]


@pytest.mark.parametrize("pairs", [PAIRS, PAIRS[1:], PAIRS[2:]])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, None])
def test_a_spreadsheets_quotes_go_and_the_texts_own_stay(project, quoting, pairs):
    csv.writer(saved := io.StringIO(), delimiter="\t", quoting=quoting or csv.QUOTE_MINIMAL).writerows(pairs)
    path = project.write("pairs.tsv", list(map("\t".join, pairs)) if quoting is None else saved.getvalue())
    assert sorted(rows(project.one(bitext(path), filters="none"))) == sorted(pairs)


def test_rows_of_bare_separators_are_no_examples(project):
    test = {"path": project.write("test.csv", ["text,label", "Gut.,pos", ",", "Mies.,neg", ","]), "language": "de"}
    task = {"name": "t", "kind": "classification", "languages": ["de"], "labels": ["pos", "neg"]}
    task["test"] = {**test, "field": ["text", "label"]}
    (split,) = project.prepare([mono(project.write("de.txt", ["Ein Satz steht hier."]), "de")], tasks=[task])["tasks"]
    assert rows(split) == [("Gut.", "pos"), ("Mies.", "neg")]


def test_bare_numbers_and_cut_cells_do_not_hide_the_quoting(project):
    cut = ("A first line\nand a second.", "Eine erste Zeile\nund eine zweite.")
    plain = [(f"Sentence {n}.", f"Satz {n}.") for n in range(200)]
    csv.writer(saved := io.StringIO(), delimiter="\t", quoting=csv.QUOTE_NONNUMERIC).writerows(
        (*pair, 0.5) for pair in [cut, *plain]
    )
    source = project.one(bitext(project.write("pairs.tsv", saved.getvalue()), columns=[0, 1]), filters="none")
    assert (sorted(rows(source)), source["dropped"]) == (sorted(plain), {"bad_columns": 3})
