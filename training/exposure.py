"""How each language fares: in the tokenizer, in the lexicon, and at the recipe's budget."""

from collections.abc import Mapping
from typing import Any

from corpora.weights import normalised
from training.settings import EncoderPretraining, ModelSettings, Pretraining
from training.sizes import planned_tokens


def language_report(
    model: ModelSettings, pretraining: Pretraining, weights: Mapping[str, Any], outputs: Mapping[str, Any]
) -> dict[str, dict[str, float | None]]:
    """`outputs` are a snapshot's. Epochs are passes over the monolingual text, by both objectives that use it."""
    sources = [tokens.facts for tokens in outputs["tokens"].values()]
    coverage = outputs["coverage"].facts["coverage"] if outputs["coverage"] else {}
    entries = outputs["lexicon"].facts["entries"] if outputs["lexicon"] else {}
    in_dictionary_task = normalised(
        {language: share * (language in entries) for language, share in weights["languages"].items()}
    )
    is_encoder = isinstance(pretraining, EncoderPretraining)
    budget, report = planned_tokens(model, pretraining, sources), {}
    for language in dict.fromkeys(
        language for facts in sources for language, count in facts["tokens"].items() if count
    ):

        def ratio(part: str, whole: str, language: str = language) -> float:
            first, second = (sum(facts[key].get(language, 0) for facts in sources) for key in (part, whole))
            return float(round(first / second, 4))

        mono = sum(facts["tokens"][language] for facts in sources if facts["languages"] == [language])
        share = weights["tasks"]["mono"] * weights["languages"].get(language, 0) + weights["tasks"][
            "dict"
        ] * in_dictionary_task.get(language, 0)
        report[language] = {
            "tokens_per_character": ratio("tokens", "characters"),
            "byte_fallback_share": ratio("byte_tokens", "tokens"),
            "round_trip": ratio("round_trips_exact", "round_trips_tried"),
            "dictionary_coverage": coverage.get(language, 0.0) if mono and not is_encoder else None,
            "epochs": round(budget * share / mono, 2) if mono else None,
        }
    return report
