"""The options that several commands share."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

RecipeName = Annotated[str, Argument(metavar="RECIPE", help="A YAML file, or a built-in name such as demo or small.")]
Home = Annotated[str | None, Option(metavar="DIR", help="The workspace. By default PARADISE_HOME, else ~/paradise.")]
Mirror = Annotated[str | None, Option(metavar="DIR_OR_URL", help="Files laid out as host/path, tried first.")]
Offline = Annotated[bool, Option("--offline", help="Fetch nothing but from the mirror.")]
Assignments = Annotated[list[str] | None, Option("--set", metavar="a.b=value", help="Change a recipe key. Repeatable.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def emit(result: dict[str, Any], as_json: bool, print_for_people: Callable[[dict[str, Any]], None]) -> None:
    if as_json:
        print(json.dumps(result, indent=1))
    else:
        print_for_people(result)
