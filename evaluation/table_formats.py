"""Tables as text for people, and as Markdown, CSV and LaTeX."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Table = Mapping[str, Any]
_LATEX = {
    "±": r"$\pm$",
    "*": "$^*$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "<": "$<$",
    **{mark: f"\\{mark}" for mark in "_%&#"},
}


class Grid(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]
    note: str = ""


def grid(table: Table) -> Grid:
    cells = [cell for row in table["rows"] for cell in row["cells"].values()]
    seeds, published = max(cell.get("seeds", 1) for cell in cells), any(row["published"] for row in table["rows"])
    marked = table["not_comparable"] if published else []
    over_seeds = f" and {seeds} seeds" if seeds > 1 else ", for one seed"
    over_seeds += " of fine-tuning, from one pretraining run" * (seeds > 1 and not table["pretraining_repeated"])
    notes = {
        f"± is half of a 95% interval over the test rows{over_seeds}.": True,
        "* differs significantly from the column's first score.": any(cell.get("significant") for cell in cells),
        "Overlap is the share of test rows that the model has seen; for an average, the largest.": any(
            cell.get("overlap") is not None for cell in cells
        ),
        "The paper's figures are for its full-size runs.": published,
        "† is scored with a substitute for the paper's tool, and is not comparable with it.": bool(marked),
        "‡ did not get its own preprocessing, such as Farasa's, and is not comparable with published figures.": not all(
            row["comparable"] for row in table["rows"]
        ),
    }
    rows = [
        [
            _system(row) + "‡" * (not row["comparable"]),
            *(_cell(row["cells"].get(column), seeds) for column in table["columns"]),
        ]
        for row in table["rows"]
    ]
    headers = ["system", *(column + "†" * (column in marked) for column in table["columns"])]
    return Grid(table["title"], headers, rows, " ".join(note for note, applies in notes.items() if applies))


def differences_grid(tests: Sequence[Table]) -> Grid:
    rows = [
        [
            test["table"],
            test["column"],
            f"{test['second']} over {test['first']}",
            f"{test['difference']:+.1f}",
            "{:+.1f} to {:+.1f}".format(*test["interval"]),
            f"{test['p']:.3f}" if test["p"] >= 0.001 else "< 0.001",
            "yes" if test["significant"] else "no",
        ]
        for test in tests
    ]
    headers = ["table", "column", "systems", "difference", "95% interval", "p", "significant"]
    note = "Paired bootstrap tests. Significance is at 5%, with Holm's correction for the pairs of each column."
    return Grid("Differences", headers, rows, note)


def _system(row: Table) -> str:
    return str(row["system"] + " (paper)" * row["published"])


def _cell(cell: Table | None, seeds: int) -> str:
    if cell is None:
        return ""
    spread = f" ± {(cell['interval'][1] - cell['interval'][0]) / 2:.1f}" if "interval" in cell else ""
    overlap = "" if cell.get("overlap") is None else f" ({cell['overlap']:.1%} overlap)"
    fewer = " (one seed)" * (cell.get("seeds", seeds) < seeds)
    return f"{cell['value']:.1f}{spread}{'*' * cell.get('significant', False)}{overlap}{fewer}"


def markdown_text(text: Any) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!#]", r"\\\g<0>", " ".join(str(text).split()))


def markdown_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [[markdown_text("" if cell is None else cell) for cell in row] for row in [headers, *rows]]
    return "".join(f"| {' | '.join(line)} |\n" for line in [lines[0], ["---"] * len(headers), *lines[1:]])


def markdown(shown: Grid) -> str:
    return (
        f"## {markdown_text(shown.title)}\n\n{markdown_table(shown.headers, shown.rows)}\n{markdown_text(shown.note)}\n"
    )


def latex(shown: Grid) -> str:
    """For the package booktabs. Names hold only letters, digits and `._+-`, so few marks need escaping."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in text)

    head, *body = (" & ".join(map(escaped, row)) + r" \\" for row in [shown.headers, *shown.rows])
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\begin{{tabular}}{{l{'r' * (len(shown.headers) - 1)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        rf"\caption{{{escaped(f'{shown.title}. {shown.note}')}}}",
        r"\end{table*}",
    ]
    return "".join(f"{line}\n" for line in lines)


def table_csv(table: Table) -> str:
    """A line for each cell, with its numbers unrounded."""
    return records_csv(
        [
            {"system": _system(row), "column": column, "value": cell["value"], "interval": cell.get("interval")}
            | {key: cell.get(key) for key in ("seeds", "significant", "overlap")}
            | {"comparable": row["comparable"] and column not in table["not_comparable"]}
            for row in table["rows"]
            for column, cell in row["cells"].items()
        ]
    )


def records_csv(records: Sequence[Table]) -> str:
    """`interval` becomes two columns. No name can start with a character that a spreadsheet takes for a formula."""
    flat = [
        {key: value for key, value in record.items() if key != "interval"}
        | dict(zip(("low", "high"), record["interval"] or (None, None), strict=True))
        for record in records
    ]
    writer = csv.DictWriter(text := io.StringIO(), list(flat[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(flat)
    return text.getvalue()
