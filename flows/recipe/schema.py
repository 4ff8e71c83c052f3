"""The recipe's JSON Schema, for editors and for the reference. It checks keys and types; `plan` checks the rest."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from corpora.catalogue import entries
from corpora.filters.settings import Filters, Switch
from flows.recipe.model import Recipe
from flows.recipe.sources import Source
from flows.recipe.tasks import Task, as_parts, as_references
from storage.settings import Settings, as_list

Schema = dict[str, Any]
_TEXT: Schema = {"type": "string"}
_OFF: Schema = {"enum": ["none", "off", False]}


class _Generator(GenerateJsonSchema):
    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def function_before_schema(self, schema: Any) -> Schema:
        """The shorthands that validators spell out."""
        inner, function = super().function_before_schema(schema), schema["function"]["function"]
        if function is as_list:
            return {"anyOf": [inner["items"], inner]}
        if function in (as_parts, as_references):
            return {"anyOf": [_TEXT, inner["items"], {**inner, "items": {"anyOf": [_TEXT, inner["items"]]}}]}
        return {"anyOf": [inner, _OFF, {"const": True}]} if function is Switch.func else inner

    def model_schema(self, schema: Any) -> Schema:
        found, model = super().model_schema(schema), schema["cls"]
        keys, meanings = found["properties"], _meanings(model)
        found.pop("required", None)  # `extends` and `use` may supply any key
        for name, key in keys.items():
            key["description"] = meanings.get(name, "")
            if isinstance(key.get("default"), dict):
                del key["default"]
        if model in (Source, Task):
            keys["language"] = {**_TEXT, "description": meanings["language"]}
            keys |= _catalogue_keys(keys, ("mono", "bitext", "dictionary"), model is Source)
        if model is Recipe:
            del keys["left_out"]
            keys["extends"] = {**_TEXT, "description": "A built-in recipe or a file to start from."}
            for name in ("languages", "sources", "tasks"):
                keys[f"{name}+"] = keys[name] | {"description": f"Added to the inherited `{name}`."}
            for name in ("tasks", "sources"):  # all their lines may be commented out
                keys[name] = keys[name] | {"type": ["array", "null"]}
        return {**found, "type": ["object", "string", "boolean"]} if model is Filters else found


def _catalogue_keys(keys: Schema, source_kinds: tuple[str, ...], for_source: bool) -> Schema:
    usable = {name: e for name, e in entries().items() if e.kind != "model" and (e.kind in source_kinds) == for_source}
    found: Schema = {"use": {"enum": list(usable), "description": keys["use"]["description"]}}
    found["codes"] = {"type": "object", "description": "With `use`: a publisher's own codes, as in `{zh: zh_CN}`."}
    for option in sorted({option for entry in usable.values() for option in entry.options} - keys.keys()):
        users = ", ".join(f"`{name}`" for name, entry in usable.items() if option in entry.options)
        found[option] = {"description": f"An option of {users}."}
    if for_source:
        found["instead_of"] = {**_TEXT, "description": "What this source stands in for, and why."}
        found["original"] = {"type": "object", "description": "The keys that take its place under `originals`."}
    return found


def _meanings(model: type[Settings]) -> dict[str, str]:
    """The text under each field. Pydantic can read these too, but would then do so at every start."""
    found = {}
    for base in (base for base in reversed(model.__mro__) if issubclass(base, Settings)):
        for pair in pairwise(ast.parse(inspect.getsource(base)).body[0].body):  # type: ignore[attr-defined]
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[name] = text
    return found


def recipe_schema() -> Schema:
    return {"$schema": _Generator.schema_dialect, **Recipe.model_json_schema(schema_generator=_Generator)}
