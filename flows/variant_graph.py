"""From a recipe to its model graph: for each variant and seed, pretrain, fine-tune and evaluate."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from corpora.settings import OVERLAP, READING, OverlapSettings
from evaluation.settings import (
    ANSWER,
    CLASSIFY,
    EVALUATE,
    FIND_SPANS,
    FINETUNE,
    LABEL,
    AnswerSettings,
    ClassifySettings,
    Direction,
    EvaluateSettings,
    FinetuneSettings,
    LabelSettings,
    SpanSettings,
)
from flows.model_graph import Evaluation, Model, ModelGraph
from flows.recipe.model import Recipe
from flows.recipe.tasks import Task
from flows.recipe.variants import Variant
from flows.token_graph import source_count, token_steps
from storage.errors import UserError, suggest
from storage.settings import Settings
from storage.snapshots import Snapshot
from storage.steps import Output, Step, leaves
from training.settings import PRETRAIN, PRETRAIN_ENCODER, EncoderSettings, PretrainSettings, Spans

ALL_TASKS = "all"
"""The task of a model that is fine-tuned on every direction."""
_TRAINABLE = "BART and mBART checkpoints with tied embeddings, 1,024 positions and BART's special ids"


def model_graph(
    recipe: Recipe,
    variants: Mapping[str, Variant],
    data: Snapshot,
    checkpoints: Mapping[str, Step | Output],
    late_tasks: Collection[str],
) -> ModelGraph:
    """`data` and `checkpoints` may hold the steps that will give their outputs."""
    graph = ModelGraph()
    for name, variant in variants.items():
        _Builder(graph, recipe, name, variant, data, checkpoints.get(name), late_tasks).add()
    graph.warnings = list(dict.fromkeys(graph.warnings))
    return graph


class _Builder:
    """Adds one variant to a graph."""

    def __init__(
        self,
        graph: ModelGraph,
        recipe: Recipe,
        name: str,
        variant: Variant,
        data: Snapshot,
        checkpoint: Step | Output | None,
        late_tasks: Collection[str],
    ) -> None:
        self.graph, self.recipe, self.name, self.variant, self.data = graph, recipe, name, variant, data
        self.checkpoint, self.late_tasks, self.splits = checkpoint, late_tasks, data.outputs["splits"]
        self.facts = checkpoint.facts if isinstance(checkpoint, Output) else {}
        """Of the checkpoint. Until it is at hand, it is taken to be able to do everything."""
        self.generates = self.facts.get("generates", True) if checkpoint else recipe.method == "paradise"
        self.ids = token_steps(recipe, data, checkpoint, suffix=f" for {name}") if checkpoint else data.outputs
        self.texts = [source for source in data.description["sources"] if source["kind"] != "dictionary"]
        self.sources = [source for source in self.texts if variant.uses(source["name"], source["kind"])]
        self.tasks = {task.name: task for task in recipe.tasks}
        self.read = [data.outputs["text"][source["name"]] for source in self.sources]
        """All the text that its tokenizer meets."""

    def add(self) -> None:
        recipe, pretrained, scored = self.recipe, None, set[Any]()
        self._check()
        for seed in recipe.seeds or [None]:
            repeats = self.variant.is_random or (recipe.repeat_pretraining and self.variant.objectives)
            if pretrained is None or repeats:
                pretrained = self._pretrain(seed if repeats else None)
            kinds = self._translators, self._classifiers, self._answerers
            for task, model, direction in [found for kind in kinds for found in kind(pretrained, seed)]:
                if (key := (task.name, model, direction)) not in scored:  # a model that no seed changes is scored once
                    scored.add(key)
                    self._evaluate(task, model, direction)
        if self.checkpoint:
            self.graph.warnings.append(
                f"What {self.name}'s checkpoint has seen is unknown, so its overlap with the test sets is not measured."
            )
        if self.checkpoint or recipe.method == "araelectra":
            inputs = {"model": self.checkpoint or self.ids["tokenizer"], "texts": self.read}
            self.graph.checks[self.name] = Step(READING, self.name, Settings(), inputs, {"name": self.name})

    def _check(self) -> None:
        names = [source["name"] for source in self.texts]
        for pattern in (*self.variant.sources, *self.variant.without):
            if not any(fnmatchcase(name, pattern) for name in names):
                raise UserError(
                    f"The variant {self.name} names '{pattern}', which is no text source. {suggest(pattern, names)}"
                )
        if self.variant.objectives and not self.facts.get("generates", True):
            raise UserError(f"Only {_TRAINABLE} can be pretrained further. Remove `objectives` from {self.name}.")

    def _model(self, node: Any, parent: Model | None, data: Sequence[str], seed: int | None, **labels: Any) -> Model:
        labels = {"variant": self.name, "task": None, "subset": None, "head": None, "seed": seed, **labels}
        self.graph.models.append(model := Model(labels, node, parent, list(data)))
        return model

    def _subject(self, *words: str | None, seed: int | None) -> str:
        return " ".join(
            filter(None, [self.name, *words, f"seed {seed}" if self.recipe.seeds[1:] and seed is not None else None])
        )

    def _pretrain(self, seed: int | None) -> Model:
        recipe, variant, names = self.recipe, self.variant, [source["name"] for source in self.sources]
        if self.checkpoint and not variant.objectives:
            return self._model(self.checkpoint, None, [], None)
        options, corpus = variant.pretraining_over(recipe.pretraining, seed), self.data.outputs["tokens"]
        keys: dict[str, Any] = {"model": recipe.model, "pretraining": options, "sampling": recipe.sampling}
        keys["objectives"] = tuple(sorted(set(variant.objectives)))
        inputs = {"tokenizer": self.ids["tokenizer"], "sources": [self.ids["tokens"][name] for name in names]}
        settings: Settings
        if recipe.method == "araelectra":
            stage, settings = PRETRAIN_ENCODER, EncoderSettings(**keys, detection=recipe.detection)
            inputs["corpus"] = [corpus[source["name"]] for source in self.texts if source["kind"] == "mono"]
        else:
            stage, settings = PRETRAIN, PretrainSettings(**keys, engine=recipe.training.engine)
            lexicon = self.ids["lexicon"] if "dict" in variant.objectives else None
            inputs |= {"lexicon": lexicon, "corpus": list(corpus.values()), "checkpoint": self.checkpoint}
            names += [s["name"] for s in self.data.description["sources"] if lexicon and s["kind"] == "dictionary"]
        step = Step(stage, self._subject(seed=seed), settings, inputs, {"runtime": recipe.training})
        return self._model(step, None, names, options.seed)

    def _skip(self, task: Task, why: str) -> None:
        self.graph.warnings.append(f"{self.name} is not scored on {task.name}: {why}.")

    def _translators(self, pretrained: Model, seed: int | None) -> list[tuple[Task, Model, Direction | None]]:
        tasks = [task for task in self.tasks.values() if task.kind == "translation"]
        if not self.generates:
            for task in tasks:
                self._skip(task, f"only {_TRAINABLE} can translate")
            return []
        for task in tasks if not self.checkpoint else ():
            for language in sorted(set(task.languages) - set(self.data.description["languages"])):
                raise UserError(
                    f"The snapshot has no tag for '{language}', which {task.name} needs. "
                    "A variant with the pretrained model's folder as its `checkpoint` would add one."
                )
        options = self.variant.tuning_over(self.recipe.finetuning, self.recipe.pretraining, seed)
        trained = [
            (task.name, pair) for task in tasks if self.ids["translation"][task.name]["train"] for pair in task.pairs()
        ]
        models: dict[Any, Model] = {}
        for group in [trained] * bool(trained) if options.multilingual else [[one] for one in trained]:
            task_name, subset = (ALL_TASKS, None) if options.multilingual else (group[0][0], "-".join(group[0][1]))
            settings = FinetuneSettings(
                directions=tuple(pair for _, pair in group),
                finetuning=options,
                from_scratch=self.variant.is_random,
                alpha=self.recipe.sampling.direction_alpha if group[1:] else 1,
                engine=self.recipe.training.engine,
            )
            sets = {split: [self.ids["translation"][name][split] for name, _ in group] for split in ("train", "valid")}
            inputs = {"pretrained": pretrained.node, "tokenizer": self.ids["tokenizer"], **sets}
            context = {"runtime": self.recipe.training.on_one_node()}
            step = Step(FINETUNE, self._subject(task_name, subset, seed=seed), settings, inputs, context)
            names = dict.fromkeys(
                name
                for task, _ in group
                for name in [task, *(s["name"] for s in self.tasks[task].borrowed(self.texts))]
            )
            model = self._model(step, pretrained, list(names), options.seed, task=task_name, subset=subset)
            models |= dict.fromkeys(group, model) | {pair: model for _, pair in group if options.multilingual}
        found: list[tuple[Task, Model, Direction | None]] = []
        for task in tasks:
            for pair in task.pairs_with(self.tasks[task.trained_on or task.name]):
                model = models.get((task.trained_on or task.name, pair)) or models.get(pair) or pretrained
                if isinstance(model.node, Output) and "-".join(pair) not in self.facts["directions"]:
                    self._skip(
                        task, "a published checkpoint translates only after fine-tuning, so the task needs `train`"
                    )
                else:
                    found.append((task, model, pair))
        return found

    def _classifiers(self, pretrained: Model, seed: int | None) -> list[tuple[Task, Model, Direction | None]]:
        tasks = [task for task in self.tasks.values() if task.kind == "classification"]
        models = dict[str, list[Model]]()
        options = self.variant.tuning_over(self.recipe.classification, self.recipe.pretraining, seed)
        own_head = not self.generates
        for task in (task for task in tasks if self.splits[task.name]["train"]):
            inputs = {
                "pretrained": pretrained.node,
                **{split: self.splits[task.name][split] for split in ("train", "valid")},
            }
            for head in self.recipe.heads[: 1 if own_head else None]:
                settings = ClassifySettings(
                    head=head, labels=task.labels, classification=options, from_scratch=self.variant.is_random
                )
                subject = self._subject(task.name, head if self.recipe.heads[1:] else None, seed=seed)
                step = Step(CLASSIFY, subject, settings, inputs, {"runtime": self.recipe.training.on_one_node()})
                model = self._model(
                    step, pretrained, [task.name], options.seed, task=task.name, head=None if own_head else head
                )
                models.setdefault(task.name, []).append(model)
        for task in tasks:
            if (task.trained_on or task.name) not in models:
                models[task.name] = [pretrained] * self._has_head_for(task)
        return [(task, model, None) for task in tasks for model in models.get(task.trained_on or task.name, [])]

    def _answerers(self, pretrained: Model, seed: int | None) -> list[tuple[Task, Model, Direction | None]]:
        tasks, models = [task for task in self.tasks.values() if task.kind == "qa"], dict[str, Model]()
        if self.facts.get("generates", False) if self.checkpoint else self.generates:
            for task in tasks:
                self._skip(task, "only an encoder answers questions. Use `method: araelectra`, or a `checkpoint`")
            return []
        options = self.variant.tuning_over(self.recipe.answering, self.recipe.pretraining, seed)
        settings = SpanSettings(
            answering=options,
            start="checkpoint" if self.checkpoint else "random" if self.variant.is_random else "pretrained",
        )
        for task in (task for task in tasks if self.splits[task.name]["train"]):
            inputs = {"pretrained": pretrained.node, **{key: self.splits[task.name][key] for key in ("train", "valid")}}
            context = {"runtime": self.recipe.training.on_one_node()}
            step = Step(FIND_SPANS, self._subject(task.name, seed=seed), settings, inputs, context)
            models[task.name] = self._model(step, pretrained, [task.name], options.seed, task=task.name)
        has_head = self.checkpoint and self.facts.get("answers", not self.facts)
        found: list[tuple[Task, Model, Direction | None]] = []
        for task in tasks:
            if model := models.get(task.trained_on or task.name, pretrained if has_head else None):
                found.append((task, model, None))
            else:
                self._skip(task, "the task has no `train`, and the model has no head for answers")
        return found

    def _has_head_for(self, task: Task) -> bool:
        labels = self.facts.get("labels", task.labels) if self.checkpoint and not self.variant.objectives else None
        if not labels:
            self._skip(task, "the task has no `train`, and the model has no classification head")
        elif not (fits := {label.casefold() for label in labels} == {label.casefold() for label in task.labels}):
            self._skip(task, f"its head's labels are {', '.join(labels)}, and the task has others and no `train`")
        return bool(labels and fits)

    def _evaluate(self, task: Task, model: Model, direction: Direction | None) -> None:
        recipe, splits = self.recipe, self.splits[task.name]
        self.read += leaves([splits, self.splits[task.trained_on or task.name]])
        tests, labels = [*splits["test"], *splits.get("references", [])], model.labels
        settings: Settings
        if direction:
            _check_references(task, tests)
            stage, settings = EVALUATE, EvaluateSettings(direction=direction, decoding=recipe.decoding)
        elif task.kind == "qa":
            options = self.variant.tuning_over(recipe.answering, recipe.pretraining, None)
            stage, settings = ANSWER, AnswerSettings(spans=Spans(**options.part(Spans)))
        else:
            limit = self.variant.tuning_over(recipe.classification, recipe.pretraining, None).max_tokens
            stage, settings = LABEL, LabelSettings(labels=task.labels, max_tokens=limit)
        detail = "-".join(direction) if direction else labels["head"] if recipe.heads[1:] else None
        subject = self._subject(task.name, detail, seed=labels["seed"])
        step = Step(
            stage,
            subject,
            settings,
            {"model": model.node, "tests": tests},
            {"runtime": recipe.training.on_one_device()},
        )
        self.graph.evaluations.append(Evaluation(task.name, model, step, self._overlap(task, model)))

    def _overlap(self, task: Task, model: Model) -> Step | None:
        """With all that the model was trained on. What a published checkpoint has seen is unknown."""
        if task.name not in self.late_tasks or self.checkpoint:
            return None
        tuned_on = model.data if model.parent else []
        sources = [source for source in self.texts if source in self.sources or source["name"] in tuned_on]
        texts = [(self.data.outputs["text"][source["name"]], source["place"]) for source in sources]
        for name in (name for name in tuned_on if name in self.tasks):
            texts += [(rows, place) for rows in self.splits[name]["train"] for place in range(source_count(rows))]
        inputs = {"tests": self.splits[task.name]["test"], "texts": [rows for rows, _ in texts]}
        return Step(
            OVERLAP, f"{self.name} {task.name}", OverlapSettings(places=tuple(place for _, place in texts)), inputs
        )


def _check_references(task: Task, tests: Sequence[Step | Output]) -> None:
    first, *others = [test.facts["sources"][0]["rows_kept"] if isinstance(test, Output) else None for test in tests]
    for rows in (rows for rows in others if None not in (rows, first) and rows != first):
        raise UserError(
            f"{task.name}'s test set has {first} rows, and one of its `references` has {rows}. They must match."
        )
