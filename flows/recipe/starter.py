"""`paradise init`: a commented recipe to start from, with the schema beside it."""

import json
import re
import shlex
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from jinja2 import Template

from flows.recipe.schema import recipe_schema
from storage.errors import UserError

SCHEMA_FILE = "recipe.schema.json"


def write_starter(path: Path, languages: Sequence[str], method: str) -> None:
    if path.exists():
        raise UserError(f"{path} is already there. Name a new file.")
    first, *others = languages = list(dict.fromkeys(languages))
    template = resources.files(__package__).joinpath("starter.yaml.jinja").read_text(encoding="utf-8")
    text = Template(template, trim_blocks=True, keep_trailing_newline=True).render(
        name=re.sub(r"[^\w.+-]+", "-", path.stem).lstrip(".+-")[:80] or "mine",
        file=shlex.quote(" ".join(path.name.splitlines())),
        schema=SCHEMA_FILE,
        method=method,
        languages=languages,
        first=first,
        others=others,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name(SCHEMA_FILE).write_text(json.dumps(recipe_schema(), indent=1), encoding="utf-8")
    path.write_text(text, encoding="utf-8")
