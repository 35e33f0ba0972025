"""A suite's tasks as experiments: each on its own utterances, and on the pool."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, cast

from speakerbench.commands.board.suite import Suite, SuiteTask
from speakerbench.contracts.corpus import Corpus, Role, Utterance
from speakerbench.engine.plan import load_corpus
from speakerbench.errors import InputError, some_of, suggestion
from speakerbench.experiment import Experiment, load_experiment
from speakerbench.io.names import positions_among
from speakerbench.io.utterances import read_utterances
from speakerbench.locations import locate
from speakerbench.protocol.names import name_of
from speakerbench.registry.datasets import choose_dataset
from speakerbench.registry.plugins import Registry

_POOL_ROLES = "background", "dev"
_OWN_COLUMNS = "id", "speaker", "session", "text"


@dataclass(frozen=True)
class SuiteExperiments:
    """Each corpus is listed once, when a task first needs it."""

    suite: Suite
    registry: Registry
    copies: Mapping[str, str]
    """By corpus, where the user says that it is."""
    _corpora: dict[str, Corpus] = field(default_factory=dict)

    def __post_init__(self) -> None:
        known = self.suite.corpora
        if unknown := sorted(self.copies.keys() - known.keys()):
            raise InputError(
                *(f"{self.suite.name} has no corpus '{x}'. {suggestion(x, known)}" for x in unknown)
            )

    def of(self, task: SuiteTask, stages: Mapping[str, Any]) -> Experiment:
        """`stages` are keys of an experiment, whose paths start from the working folder."""
        listing = self._corpus_of

        @dataclass(frozen=True)
        class Listed:
            name: ClassVar[str] = "suite"
            suite: str = ""

            def load(self) -> Corpus:
                return listing(task)

        keys = {
            "name": task.name,
            "dataset": Listed(self.suite.name),
            "seed": self.suite.seed,
            "conditions": [spec for specs in task.conditions.values() for spec in specs],
            "metrics": [task.metric],
            "protocol": task.protocol | self._published_list(task),
            **task.model_dump(include={"by", "sample_rate"}, exclude_none=True),
        }
        return load_experiment(self.suite.name, stages, (keys, self.suite.path.parent))

    @cached_property
    def pool(self) -> dict[str, list[Utterance]]:
        """By corpus."""
        rows = self._rows(self.suite.pool) if self.suite.pool else []
        by_corpus: dict[str, list[dict[str, str]]] = {}
        for row in rows:
            if row.get("corpus") not in self.suite.corpora or row["role"] not in _POOL_ROLES:
                raise InputError(
                    f"{self.suite.pool}: the row of '{row['id']}' needs a `corpus` of the suite, "
                    "and the `role` background or dev."
                )
            by_corpus.setdefault(row["corpus"], []).append(row)
        return {name: self._chosen(name, own, self.suite.pool) for name, own in by_corpus.items()}

    def credit(self) -> str:
        """Of the corpora that were listed."""
        return " ".join(
            dict.fromkeys(x.credit for _, x in sorted(self._corpora.items()) if x.credit)
        )

    def _corpus_of(self, task: SuiteTask) -> Corpus:
        corpus = self._corpus(task.corpus)
        if task.utterances:
            own = self._chosen(task.corpus, self._rows(task.utterances), task.utterances)
        else:
            pooled = {each.speaker for each in self.pool.get(task.corpus, ())}
            own = [each for each in corpus.utterances if each.speaker not in pooled]
        if self.pool and (apart := [name_of(each) for each in own if each.role in _POOL_ROLES]):
            raise InputError(
                f"The task {task.name} has background or dev utterances of its own "
                f"({some_of(apart, 3)}). Move them to {self.suite.pool}, which serves every task."
            )
        for name, utterances in self.pool.items():
            # Two corpora may give one name to two people.
            prefix = "" if name == task.corpus else f"{name}/"
            own += (
                replace(each, id=prefix + each.id, speaker=prefix + each.speaker)
                for each in utterances
            )
        trials = None if task.utterances or task.protocol else corpus.trials
        return replace(corpus, utterances=own, trials=trials, used=(), passed_over=())

    def _published_list(self, task: SuiteTask) -> dict[str, str]:
        """A trial list that is not beside the suite may be one that came with the corpus."""
        typed = str(task.protocol.get("trials", ""))
        if not typed or self._located(typed).exists():
            return {}
        for path in self._corpus(task.corpus).published_lists:
            if path.name == typed:
                return {"trials": str(path)}
        raise InputError(
            f"The task {task.name} needs the trial list {typed}. Put it in the folder of "
            f"{task.corpus} if it is the makers' own, and else beside {self.suite.path.name}."
        )

    def _corpus(self, name: str) -> Corpus:
        if name not in self._corpora:
            stated, base = self.suite.corpora[name], self.suite.path.parent
            if name in self.copies:
                dataset, base = self.copies[name], Path.cwd()
            elif stated.folder and self._located(stated.folder).exists():
                dataset = stated.folder
            elif not (dataset := stated.dataset):
                raise InputError(f"{name} cannot be downloaded. Give --corpus {name}=FOLDER.")
            self._corpora[name] = load_corpus(choose_dataset(dataset, self.registry, base))
        return self._corpora[name]

    def _rows(self, typed: str) -> list[dict[str, str]]:
        columns = read_utterances(self._located(typed)).columns
        keys = [key.lower() for key in columns]
        rows = [dict(zip(keys, x, strict=True)) for x in zip(*columns.values(), strict=True)]
        return list({row["id"]: row for row in rows}.values())

    def _chosen(self, name: str, rows: Sequence[dict[str, str]], origin: str) -> list[Utterance]:
        """The corpus gives the audio, and the rows overrule whatever else it says."""
        held, ids = self._corpus(name).utterances, [row["id"] for row in rows]
        stems = Counter(each.path.stem for each in held)
        by_stem = {x.path.stem: at for at, x in enumerate(held) if stems[x.path.stem] == 1}
        by_name = positions_among([name_of(each) for each in held], ids).tolist()
        places = [at if at >= 0 else by_stem.get(x) for at, x in zip(by_name, ids, strict=True)]
        if lacking := [x for x, at in zip(ids, places, strict=True) if at is None]:
            raise InputError(
                f"The copy of {name} in {held[0].path.parent} lacks utterances of {origin}: "
                f"{some_of(lacking, 5)}. Name a whole copy with --corpus {name}=FOLDER."
            )
        has_roles = any(row["role"] != "test" for row in rows)
        return [
            replace(
                each,
                role=cast(Role, row["role"]) if has_roles else each.role,
                attributes={**each.attributes, **row},
                **cast(Any, {key: row[key] for key in _OWN_COLUMNS if key in row}),
            )
            for row, at in zip(rows, places, strict=True)
            for each in [held[cast(int, at)]]
        ]

    def _located(self, typed: str) -> Path:
        return locate(Path(typed), self.suite.path.parent)
