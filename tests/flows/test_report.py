import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from flows.recipe.loading import load_recipe
from flows.report.content import sections
from flows.report.page import write_page
from storage.workspace import Workspace
from tests.support import mono

AWKWARD = [
    "<script>alert(1)</script> is here.",
    "An <unk> | with a bar &amp; more.",
    "مرحبا بالعالم and more English text",
]


class Page(HTMLParser):
    def __init__(self, project, result):
        super().__init__()
        self.tags, self.texts, self.sources, workspace = set(), [], [], Workspace(project.home)
        self.content = sections(load_recipe(str(project.folder / "recipe.yaml")), workspace, result)
        self.feed(write_page(workspace, result, self.content).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize(
    ("report", "source", "shown"), [({}, {}, False), ({"own_text": True}, {}, True), ({}, {"public": True}, True)]
)
def test_text_stays_text_and_a_users_own_stays_out_unless_asked_for(project, report, source, shown):
    path = project.write("en.txt", [*AWKWARD, *AWKWARD, "A line."])
    filters = {"language_id": None, "rules": None}
    page = Page(project, project.prepare([mono(path, licence="<b>Mine</b>", **source)], report=report, filters=filters))
    assert [line in page.texts for line in AWKWARD] == [line in str(page.content) for line in AWKWARD] == [shown] * 3
    assert "<b>Mine</b>" in page.texts
    assert not page.tags & {"script", "unk", "b", "link"}
    (image,) = (source for source in page.sources if not source.startswith("#"))
    svg = base64.b64decode(image.removeprefix("data:image/svg+xml;base64,"))
    assert "duplicate" in "".join(ElementTree.fromstring(svg).itertext())


def test_a_second_snapshot_is_set_against_the_first(project):
    for count in (30, 40):
        result = project.prepare(
            [mono(project.write("en.txt", [f"Line number {n}." for n in range(count)]))], "snapshot"
        )
    (row,) = next(section.rows for section in Page(project, result).content if section.title == "Changes")
    assert (row["change"], row["rows before"], row["rows after"]) == ("changed", 30, 40)
