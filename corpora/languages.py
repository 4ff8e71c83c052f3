"""The language table: which codes exist, how each language is written, and which are close neighbours."""

import re
import tomllib
from functools import cache
from importlib import resources
from typing import Annotated

import langcodes
from pydantic import AfterValidator

_TABLE = tomllib.loads(resources.files("corpora").joinpath("data/languages.toml").read_text(encoding="utf-8"))
POORLY_KNOWN = set(_TABLE["poorly_known"])
UNSPACED_SCRIPTS = sorted({name for code in _TABLE["unspaced"] for name in _TABLE["unicode_scripts"].get(code, [code])})


def check_language(code: str) -> str:
    """Accept an ISO 639 code, with a script after `_` where it is not the usual one, as in `sr_Latn`."""
    if re.fullmatch(r"[a-z]{2,3}(_[A-Z][a-z]{3})?", code) and langcodes.tag_is_valid(code):
        language = langcodes.Language.get(code, normalize=False)
        if language.is_valid() and language.language:
            return code
    nearest = langcodes.Language.get(code).language if langcodes.tag_is_valid(code) else None
    way_out = f"Did you mean '{nearest}'?" if nearest and nearest != code else "Use an ISO 639 code such as en or yue."
    raise ValueError(f"'{code}' is not a known language code. {way_out}")


Language = Annotated[str, AfterValidator(check_language)]


@cache
def script(code: str) -> str:
    """The ISO 15924 script that the code names, or the language's usual one."""
    language = langcodes.Language.get(code if langcodes.tag_is_valid(code) else "und")
    return str(_TABLE["usual_scripts"].get(code) or language.maximize().script)


def alpha3(code: str) -> str:
    return str(langcodes.Language.get(code, normalize=False).to_alpha3())


def unicode_scripts(code: str) -> list[str]:
    return list(_TABLE["unicode_scripts"].get(script(code), [script(code)]))


def is_unspaced(code: str) -> bool:
    return script(code) in _TABLE["unspaced"]


@cache
def common_code(label: str) -> str:
    """One code for all the ways to name a language: `de` for `deu_Latn`, `zh` for `cmn_Hani`."""
    code = re.split("[_-]", label)[0]
    return str(langcodes.standardize_tag(code, macro=True)).partition("-")[0] if langcodes.tag_is_valid(code) else code


def neighbours(code: str) -> set[str]:
    """The language's own common code, and those that a model may take it for."""
    own = common_code(code)
    return {own}.union(*(group for group in _TABLE["neighbours"] if own in group))


def mistaken_for(code: str) -> list[str]:
    return list(_TABLE["mistaken_for"].get(common_code(code), []))
