"""MediaWiki XML dumps: a row for each page, with the wiki markup of articles turned into plain text."""

import re
from collections.abc import Iterator
from typing import IO

import mwparserfromhell
import polars as pl
from mwparserfromhell.nodes import Tag, Wikilink

from corpora.readers.frames import Reading, text_frames
from corpora.readers.trees import elements

_FILES_AND_CATEGORIES = {"-2", "6", "14"}
"""The numbers of their namespaces, whose local names each dump lists."""
_NOT_PROSE = {"ref", "references", "table", "gallery", "math", "timeline", "imagemap", "score", "syntaxhighlight"}
_SWITCHES_AND_EMPHASIS = re.compile(r"__[A-Z]+__|'{2,}")
_OTHER_WIKI = re.compile(r"[a-z]{2,3}(-[a-z]+)*")


def read_mediawiki(stream: IO[bytes], reading: Reading) -> Iterator[pl.DataFrame]:
    keep = reading.layout.keep
    reading.require(keep, ["id", "title"])

    def pages() -> Iterator[tuple[str | None, ...]]:
        hidden = {"file", "image", "media", "category"}
        for element in elements(stream, reading.name, {"namespace", "page"}):
            if element.tag.endswith("namespace"):
                hidden |= {(element.text or "").lower()} if element.get("key") in _FILES_AND_CATEGORIES else set()
                continue
            fields = [element.findtext(f"{{*}}{name}") for name in keep]
            if element.findtext("{*}ns") != "0" or element.find("{*}redirect") is not None:
                yield element.findtext("{*}title"), *fields, "not_article"
            else:
                revisions = element.findall("{*}revision/{*}text")
                yield _prose("".join(latest.text or "" for latest in revisions[-1:]), hidden), *fields, None

    return text_frames(pages(), ["text", *keep])


def _prose(markup: str, hidden: set[str]) -> str:
    """Templates are dropped with their text, as in Wikimedia's own Parquet release."""
    code = mwparserfromhell.parse(_SWITCHES_AND_EMPHASIS.sub("", markup), skip_style_tags=True)
    for node in code.filter(forcetype=(Tag, Wikilink)):
        if isinstance(node, Tag):
            if str(node.tag).strip().lower() in _NOT_PROSE:
                node.contents = ""
        else:
            prefix, colon, _ = str(node.title).strip().partition(":")
            if colon and (prefix.lower() in hidden or (node.text is None and _OTHER_WIKI.fullmatch(prefix))):
                node.title, node.text = "", None
    return str(code.strip_code())
