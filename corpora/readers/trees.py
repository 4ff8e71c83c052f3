"""Well-formed XML with translations in it: TMX, and WMT's test sets since 2021."""

from collections.abc import Iterator
from functools import cache
from typing import IO
from xml.etree.ElementTree import Element, XMLPullParser

import polars as pl

from corpora.languages import common_code, script
from corpora.readers.frames import Reading, text_frames
from corpora.readers.lines import check_row_size
from storage.errors import UserError

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_FORMATTING_CODES = {"bpt", "ept", "ph", "it", "ut"}
"""TMX elements whose content is the original document's markup, not text."""
_FEED_BYTES = 2**16


def elements(stream: IO[bytes], name: str, tags: set[str]) -> Iterator[Element]:
    """Each element with one of these tags, in any namespace, which is then forgotten. No entity is fetched."""
    parser: XMLPullParser[Element] = XMLPullParser(["start", "end"])
    open_elements: list[Element] = []
    unfinished = 0
    while piece := stream.read(_FEED_BYTES):
        try:
            parser.feed(piece)
        except ValueError, LookupError:
            raise UserError(f"{name} declares an encoding that cannot be read. Save it as UTF-8.") from None
        unfinished += len(piece)
        for event, element in parser.read_events():  # type: ignore[misc]
            assert isinstance(element, Element)
            if event == "start":
                open_elements.append(element)
            elif open_elements.pop().tag.rpartition("}")[2] in tags:
                yield element
                unfinished = 0
                if open_elements:
                    open_elements[-1].remove(element)
        check_row_size(unfinished, name, "Check `format`.")
    parser.close()


def read_tmx(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    def units() -> Iterator[dict[str, str]]:
        for unit in elements(stream, reading.name, {"tu"}):
            variants = [variant for variant in unit if variant.tag.endswith("tuv")]
            yield {
                variant.get(_XML_LANG) or variant.get("lang", ""): "".join(
                    _text(seg) for seg in variant if seg.tag.endswith("seg")
                )
                for variant in variants
            }

    return text_frames(_by_language(units(), reading), reading.sides)


def read_wmt_xml(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    """Sources with their first reference. Test suites are not part of a test set."""

    def units() -> Iterator[dict[str, str]]:
        for document in elements(stream, reading.name, {"doc"}):
            segments: dict[str | None, dict[str, str]] = {}
            for side in [] if document.get("testsuite") else [*document.findall("src"), *document.findall("ref")]:
                for seg in side.iter("seg"):
                    segments.setdefault(seg.get("id"), {}).setdefault(side.get("lang", ""), _text(seg))
            yield from segments.values()

    return text_frames(_by_language(units(), reading), reading.sides)


def _text(element: Element) -> str:
    inner = (
        ("" if child.tag.rpartition("}")[2] in _FORMATTING_CODES else _text(child)) + (child.tail or "")
        for child in element
    )
    return (element.text or "") + "".join(inner) if len(element) else element.text or ""


def _by_language(units: Iterator[dict[str, str]], reading: Reading) -> Iterator[tuple[str | None, ...]]:
    @cache
    def tags_for(tags: tuple[str, ...]) -> list[str | None]:
        """`es-LA` serves for `es`, and `zh-TW` for `zh_Hant`. A tag that spells the language exactly comes first."""
        seen.update(tags)
        return [
            next((tag for tag in tags if tag.lower() == language.lower().replace("_", "-")), None)
            or next(
                (
                    tag
                    for tag in tags
                    if common_code(tag.lower()) == common_code(language) and script(tag) == script(language)
                ),
                None,
            )
            for language in reading.languages
        ]

    seen: set[str] = set()
    whole = False
    for unit in units:
        texts = [None if tag is None else unit[tag] for tag in tags_for(tuple(unit))]
        whole = whole or None not in texts
        yield (*texts, "other_languages" if None in texts else None)
    if not whole:
        raise UserError(
            f"{reading.name} has no {reading.layout.format} unit in {' and '.join(reading.languages)}. "
            f"Its languages are: {', '.join(sorted(seen)) or 'none'}. Check `languages` and `format`."
        )
