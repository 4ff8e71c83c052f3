"""Where each source and task comes from, and on what terms. A snapshot keeps this, since its recipe may change."""

from collections.abc import Iterable
from typing import Any

from flows.recipe.loading import GENERATED
from flows.recipe.sources import Source
from flows.recipe.tasks import Task
from storage.addresses import redact


def credits_of(owners: Iterable[Source | Task]) -> list[dict[str, Any]]:
    return list(map(_credit, owners))


def _credit(owner: Source | Task) -> dict[str, Any]:
    files = owner if isinstance(owner, Source) else owner.test[0]
    generated = all(address.startswith(GENERATED) for address in files.addresses)
    return {
        "name": owner.name,
        "kind": owner.kind,
        "languages": " ".join(owner.languages),
        "from": redact(files.url[0]) if files.url else "generated" if generated else "local files",
        "licence": owner.licence or ("none needed" if generated else "not given"),
        "citation": owner.citation,
        "note": owner.note,
        "definition": owner.definition if isinstance(owner, Task) else None,
        "quotable": isinstance(owner, Source) and (owner.public or generated),
    }
