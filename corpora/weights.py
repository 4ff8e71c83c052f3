"""Sampling weights over tasks, languages and directions, from token counts."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from corpora.settings import Sampling

OBJECTIVES = ("mono", "dict", "bitext")
ENGLISH = "en"


def normalised(sizes: Mapping[str, float], alpha: float = 1) -> dict[str, float]:
    """Shares in proportion to size^alpha. Whatever has no size gets no share."""
    powers = {key: size**alpha if size else 0.0 for key, size in sizes.items()}
    return {key: power / (sum(powers.values()) or 1) for key, power in powers.items()}


def share_out(limits: Mapping[str, float], total: float, alpha: float) -> dict[str, float]:
    """Share `total` by limit^alpha. What would pass a small one's limit goes to the others."""
    given: dict[str, float] = {}
    for key in sorted(limits, key=lambda key: limits[key]):
        left = {other: limit for other, limit in limits.items() if other not in given}
        given[key] = min(limits[key], (total - sum(given.values())) * normalised(left, alpha)[key])
    return given


def sampling_weights(
    settings: Sampling,
    sources: Iterable[Mapping[str, int]],
    dictionary_languages: Collection[str],
    objectives: Collection[str] = OBJECTIVES,
    budget: float = 0,
) -> dict[str, dict[str, float]]:
    """Each source is its training tokens by language: one entry for monolingual text, two for bitext.

    Only UniMax needs `budget`, the run's target tokens.
    """
    mono: Counter[str] = Counter()
    directions: Counter[str] = Counter()
    for tokens in sources:
        if len(tokens) == 1:
            mono.update(tokens)
        else:
            first, second = tokens
            directions.update(dict.fromkeys([f"{first}-{second}", f"{second}-{first}"], sum(tokens.values())))
    sizes = {
        "mono": mono.total(),
        "dict": mono.total() if any(mono[language] for language in dictionary_languages) else 0,
        "bitext": directions.total() // 2,
    }
    damped = {
        direction: share * (settings.into_english if direction.endswith(f"-{ENGLISH}") else 1)
        for direction, share in normalised(directions, settings.direction_alpha).items()
    }
    tasks = normalised({task: sizes[task] * (task in objectives) for task in OBJECTIVES}, settings.task_alpha)
    languages = normalised(mono, settings.language_alpha)
    if settings.unimax_epochs:
        limits = {language: settings.unimax_epochs * size for language, size in mono.items()}
        languages = normalised(share_out(limits, max(budget * (tasks["mono"] + tasks["dict"]), 1), alpha=0))
    return {"tasks": tasks, "languages": languages, "directions": normalised(damped)}
