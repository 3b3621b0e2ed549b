"""The files of a run's folder. Each is checked against the manifest when it is read."""

import hashlib
import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.hooks import Hooks
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.vocabulary import Vocabulary
from reasoner.kg.files.schema import schema_text
from reasoner.kg.grounding.grounder import Budget
from reasoner.kg.prediction.measures import Ranked
from reasoner.kg.prediction.probability.calibrating import calibrate
from reasoner.kg.prediction.probability.calibration import Calibration
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.network import Network
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import RuleSet, network_file, rule_files
from reasoner.kg.rules.unary import row_of
from reasoner.logic.parser import parse_clause
from reasoner.run.decisions import Decisions
from reasoner.runtime import manifest, migration, storage
from reasoner.runtime.run_config import read_config

GRAPH, LABELS, VETOES = "graph.npz", "labels.json", "vetoes.jsonl"
SCHEMA, DECISIONS = "schema.toml", "decisions.jsonl"
RULES, RULEBOOK = "rules.jsonl", "rulebook.jsonl"
CALIBRATIONS = {RULES: "calibration.json", RULEBOOK: "rulebook.calibration.json"}
METRICS, REPORT, CURVES = "metrics.json", "report.html", "training.jsonl"
JOBS, TASKS = "jobs.jsonl", "tasks.jsonl"
FINDINGS, DRAFT, RANKS = "findings.json", "review.jsonl", "ranks.jsonl"
NETWORK = network_file(Path(RULES)).name

_QUICK_FACTS = 10_000  # are calibrated in a few seconds

_log = logging.getLogger(__name__)


class Folder:
    """Where a method takes a `name`, that is `RULES` or `RULEBOOK`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()

    @cached_property
    def config(self) -> dict[str, Any]:
        return read_config(self.path, "grid")

    @property
    def rule_memory(self) -> float:
        return self.config["settings"].get("rule_memory", Budget.memory)

    def has(self, file: str) -> bool:
        """True, too, if the file is lost: reading it then says so."""
        return (self.path / file).exists() or manifest.find_fault(self.path / file) is not None

    def check_has_rules(self) -> None:
        if self.config and not (self.path / RULES).exists():
            manifest.verify(self.path / RULES)
            raise InputError(
                f"{self.path}: has no rules yet; repeat the run's command to finish it"
            )

    def warn_of_unfinished_network(self) -> None:
        if self.config["settings"].get("network") and not self.has(NETWORK):
            _log.warning(
                "warning: %s: has no network yet, so the rules alone answer; repeat the run's"
                " command to finish it",
                self.path,
            )

    def dataset(self) -> Dataset:
        return Dataset.load(self.path / GRAPH).labelled(self.labels())

    def labels(self) -> dict[str, str]:
        """Readable names by id. Results do not need them, so their loss is only a warning."""
        fault = manifest.find_fault(path := self.path / LABELS)
        if fault:
            _log.warning("warning: %s", fault.message)
        if not path.exists() or (fault and fault.lost):
            return {}
        labels = storage.read_json(path).get("labels")
        if type(labels) is not dict or not all(type(label) is str for label in labels.values()):
            raise InputError(f"{path}: has no table of labels")
        return labels

    def rules(self, name: str, dataset: Dataset) -> RuleSet:
        rules = RuleSet.load(self.path / name, dataset.vocabulary)
        if rules.rests_on_all_facts or not dataset.one_source:
            return rules
        from reasoner.kg.mining.recounting import counted_on_all_facts  # Only old runs wait for it.
        from reasoner.kg.mining.settings import MiningSettings

        config = MiningSettings(rule_memory=self.rule_memory)
        return counted_on_all_facts(dataset, rules, config, Hooks(), 1)

    def network(self, dataset: Dataset) -> Network:
        return Network.load(self.path / NETWORK, dataset.vocabulary.relations)

    def calibration(
        self, name: str, dataset: Dataset, rules: RuleSet, **options: Any
    ) -> Calibration:
        """Scores do not need one, so without it there is only a warning.

        An outdated one is made again, with the `options` of `calibrate`.
        """
        fault = manifest.find_fault(path := self.path / CALIBRATIONS[name])
        if not path.exists() or (fault and fault.lost):
            cause = fault.cause if fault else f"{path}: is not written yet"
            _log.warning(
                "warning: %s, so there are no probabilities; repeat the run's command", cause
            )
            return Calibration({})
        if not migration.is_outdated_calibration(storage.read_json(path)):
            return Calibration.load(path)
        if len(dataset.train) > _QUICK_FACTS:
            _log.info("calibrating an older run again; launch.rules --output=NEW stores the result")
        return calibrate(dataset, rules, **options)

    def vetoes(self, vocabulary: Vocabulary) -> list[Rule]:
        if not self.has(VETOES):
            return []
        manifest.verify(path := self.path / VETOES)
        return [
            from_clause(parse_clause(str(record.get("rule")), place), vocabulary, place)
            for place, record in storage.read_json_lines(path)
        ]

    def decisions(self) -> Decisions:
        if not self.has(DECISIONS):
            return Decisions()
        manifest.verify(path := self.path / DECISIONS)
        return Decisions.of_records(storage.read_json_lines(path))

    def metrics(self) -> dict[str, Any] | None:
        """None until the run is finished."""
        return storage.read_json(path) if (path := self.path / METRICS).exists() else None

    def ranks(self) -> list[Ranked] | None:
        """None unless it has them. It may be a folder of results, which is no run."""
        if not (self.path / RANKS).exists():
            return None
        found = []
        for place, record in storage.read_json_lines(self.path / RANKS):
            match record:
                case {"fact": [h, r, t], "tail_rank": float(tail), "head_rank": float(head)}:
                    found.append(Ranked((h, r, t), tail, head))
                case _:
                    raise InputError(f"{place}: is no fact with its ranks")
        return found

    def checksum_of_rules(self) -> str | None:
        """With their priors and network. A host may hold other rules under the same path."""
        if not (self.path / RULES).exists():
            return None
        paths = *sorted(self.path.glob("rules.*jsonl")), *self.path.glob(NETWORK)
        contents = (path.read_bytes() for path in paths)
        return hashlib.sha256(b"".join(contents)).hexdigest()

    def stale_files(self, dataset: Dataset) -> list[str]:
        """Labels are no part of what a run is, so a finished one takes new ones."""
        return [LABELS, REPORT] if dataset.vocabulary.labels.table != self.labels() else []

    def write_inputs(
        self,
        dataset: Dataset,
        vetoes: Sequence[Rule],
        decisions: Decisions,
        wanted: Collection[str],
    ) -> None:
        names = dataset.vocabulary
        if GRAPH in wanted:
            dataset.save(self.path / GRAPH)
            manifest.record(self.path, GRAPH)
        if LABELS in wanted:
            self._write_json(LABELS, {"labels": names.labels.table})
        if SCHEMA in wanted and dataset.schema:
            storage.write_text(self.path / SCHEMA, schema_text(dataset.schema))
            manifest.record(self.path, SCHEMA)
        if VETOES in wanted:
            records = ({"rule": str(to_clause(rule, names))} for rule in vetoes)
            storage.write_json_lines(self.path / VETOES, records)
            manifest.record(self.path, VETOES)
        if DECISIONS in wanted:
            storage.write_json_lines(self.path / DECISIONS, decisions.records())
            manifest.record(self.path, DECISIONS)

    def write_rules(self, name: str, rules: RuleSet) -> None:
        rules.save(self.path / name)
        manifest.record(self.path, *rule_files(name), *[NETWORK] * bool(rules.network))

    def write_network(self, rules: RuleSet) -> None:
        if rules.network:
            rules.network.save(self.path / NETWORK)
            manifest.record(self.path, NETWORK)

    def write_ranks(self, ranks: Iterable[Ranked]) -> None:
        storage.write_json_lines(self.path / RANKS, (each._asdict() for each in ranks))
        if (self.path / manifest.MANIFEST).exists():  # A folder of results has none.
            manifest.record(self.path, RANKS)

    def write_calibration(self, name: str, calibration: Calibration) -> None:
        calibration.save(self.path / CALIBRATIONS[name])
        manifest.record(self.path, CALIBRATIONS[name])

    def write_metrics(self, metrics: Mapping[str, Any]) -> None:
        """They come last, and so say that the run is finished."""
        self._write_json(METRICS, metrics)

    def _write_json(self, file: str, content: Mapping[str, Any]) -> None:
        storage.write_json(self.path / file, content)
        manifest.record(self.path, file)


def files_of(
    dataset: Dataset,
    has_rulebook: bool,
    vetoes: Sequence[Rule],
    decisions: Decisions,
    has_network: bool,
) -> manifest.Files:
    optional: dict[str, object] = {LABELS: dataset.vocabulary.labels.table, SCHEMA: dataset.schema}
    optional |= {VETOES: vetoes, DECISIONS: decisions}
    calibrations = [CALIBRATIONS[RULES], *[CALIBRATIONS[RULEBOOK]] * has_rulebook]
    return manifest.Files(
        inputs=(GRAPH, *(name for name, is_there in optional.items() if is_there)),
        learned=rule_files(RULES),
        results=(*[NETWORK] * has_network, *calibrations, REPORT, METRICS),
        selected=rule_files(RULEBOOK) * has_rulebook,
    )


def config_of(
    dataset: Dataset,
    settings: Mapping[str, Any],
    given: Iterable[str] = (),
    name: str = "facts",
    heads: Sequence[str] | None = None,
    imported: Iterable[Rule] = (),
) -> dict[str, Any]:
    """The `config.json` of a new run."""
    data = {"checksum": dataset.checksum, "imported": digest(imported), "edits": None}
    return {
        "command": "grid",
        "dataset": name,
        "synthetic": False,
        "data": dataset.sizes | data | {"heads": heads},
        "settings": dict(settings),
        "given": sorted(given),
    }


def digest(items: Iterable[object]) -> str | None:
    texts = sorted({_spelled(each) if isinstance(each, Rule) else str(each) for each in items})
    return hashlib.sha256(str(texts).encode()).hexdigest() if texts else None


def _spelled(rule: Rule) -> str:
    """Digests are stored, so these spellings are part of the format."""
    if rule.is_unary:
        text = "TraitRule(relation={}, variable={}, label={}, value={}, constant={})"
        return text.format(rule.relation, *row_of(rule))
    return str(rule) if rule.tests else f"Rule(relation={rule.relation}, body={rule.body})"
