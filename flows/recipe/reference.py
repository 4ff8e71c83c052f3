"""`python -m flows.recipe.reference` prints docs/reference.md: every key of a recipe, from its schema."""

import json
from collections.abc import Iterator
from typing import Any

from flows.recipe.schema import Schema, recipe_schema

_HEAD = """# Recipe reference

`make docs` writes this page from the settings. [Your own data](recipes.md) explains how the keys fit together. Where
a list is taken, one item can stand alone. A blank default is none, unless it follows from
[the size](training.md#sizes-and-budgets) or the data.
"""


def reference() -> str:
    schema, pages = recipe_schema(), [_HEAD]
    titles = {"": "The recipe"}

    def describe(model: Schema, path: str) -> None:
        rows, later = ["| Key | Default | Meaning |", "|---|---|---|"], []
        for name, key in model["properties"].items():
            meaning, parts = key["description"], list(_parts(key))
            if inner := next((part["$ref"].rpartition("/")[2] for part in parts if "$ref" in part), None):
                if inner not in titles:
                    titles[inner] = f"{path}.{name}".lstrip(".")
                    later.append(inner)
                meaning += f" [Its keys](#{titles[inner].replace('.', '')})."
            elif name != "use" and (words := [w for p in parts for w in p.get("enum", []) if isinstance(w, str)]):
                meaning += f" One of: {', '.join(dict.fromkeys(words))}."
            rows.append(f"| `{name}` | {_shown(key.get('default'))} | {meaning} |")
        about = [model["description"], ""] if "description" in model and path else []
        pages.append("\n".join([f"## {path or titles['']}", "", *about, *rows, ""]))
        for inner in later:
            describe(schema["$defs"][inner], titles[inner])

    describe(schema, "")
    return "\n".join(pages)


def _parts(key: Any) -> Iterator[Schema]:
    if isinstance(key, dict):
        yield key
        patterns = key.get("patternProperties", {}).values()
        for inner in [*key.get("anyOf", []), key.get("items"), key.get("additionalProperties"), *patterns]:
            yield from _parts(inner)


def _shown(default: Any) -> str:
    return "" if default is None or default == [] else f"`{json.dumps(default).replace(chr(34), '')}`"


if __name__ == "__main__":
    print(reference(), end="")
