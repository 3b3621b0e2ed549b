"""A learned run: its theory, its rulebook, its edits and its folder."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from reasoner.hooks import Hooks, Prefixed
from reasoner.kg import Calibration, Dataset, Predictor, RuleSet, calibrate
from reasoner.kg.data.fact_table import Rows
from reasoner.kg.files.labels import with_labels
from reasoner.kg.files.queries.patch import patch
from reasoner.kg.fitting.settings import FitSettings
from reasoner.kg.grounding.grounder import Budget
from reasoner.kg.prediction.measures import Ranked
from reasoner.kg.prediction.probability.calibrating import recalibrate
from reasoner.kg.rules.rule import Rule
from reasoner.kg.rules.rule_set import rule_files
from reasoner.run import changes
from reasoner.run.decisions import ACCEPTED, ADDED, REJECTED
from reasoner.run.editing import Edit, Facts, Rules, read_edit
from reasoner.run.folder import NETWORK, RANKS, RULEBOOK, RULES, Folder, config_of, files_of
from reasoner.run.measuring import measure
from reasoner.run.theory import Calibrator, Theory
from reasoner.runtime import manifest, storage
from reasoner.runtime.run_config import stored_settings, write_config

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(Theory):
    """Get one from `grid_jax.learn_run`, `Run.open` or `Run.of`. It never changes."""

    config: Mapping[str, Any]  # as in `config.json`
    has_rulebook: bool  # If not, one is selected when it is asked for, but is no part of the run.
    make_rulebook: Callable[[], RuleSet] | None = None  # None selects it
    rulebook_calibrator: Calibrator = calibrate
    folder: Folder | None = None  # that it was opened from
    origin: Edit | None = None  # that it was just made by
    banned: Sequence[Rule] = ()  # its vetoes, unless it has a folder

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        rules: RuleSet,
        rulebook: RuleSet | None = None,
        config: Mapping[str, Any] | None = None,
        **parts: Any,
    ) -> Self:
        """From its parts. It is calibrated, and gets a rulebook, when it first needs that."""
        config = config or config_of(dataset, {})
        is_paper = config["settings"].get("method") == "paper"
        return cls._of(
            config,
            dataset=dataset,
            make_rules=lambda: rules.suited_to(dataset.vocabulary),
            make_rulebook=None if rulebook is None else lambda: rulebook,
            **{"has_rulebook": rulebook is not None or not is_paper} | parts,
        )

    @classmethod
    def open(cls, path: str | Path, *, labels: Iterable[str | Path] = ()) -> Self:
        """From a folder of any release. The `labels` of some files go over its own."""
        (folder := Folder(path)).check_has_rules()
        folder.warn_of_unfinished_network()
        dataset = with_labels(folder.dataset(), labels)
        run = cls._of(
            folder.config,
            dataset=dataset,
            make_rules=partial(folder.rules, RULES, dataset),
            calibrator=partial(folder.calibration, RULES),
            has_rulebook=folder.has(RULEBOOK),
            decisions=folder.decisions(),
            folder=folder,
        )
        if not run.has_rulebook:
            return run
        return replace(
            run,
            make_rulebook=partial(folder.rules, RULEBOOK, dataset),
            rulebook_calibrator=partial(folder.calibration, RULEBOOK),
        )

    @classmethod
    def _of(cls, config: Mapping[str, Any], **parts: Any) -> Self:
        memory = config["settings"].get("rule_memory", Budget.memory)
        parts["is_typed"] = not config.get("untyped")
        parts["is_constrained"] = config["settings"].get("method") != "paper"
        return cls(config=config, heads=config["data"]["heads"], rule_memory=memory, **parts)

    @property
    def settings(self) -> FitSettings:
        return stored_settings(FitSettings, self.config["settings"])

    @cached_property
    def rulebook(self) -> Theory:
        """A few rules for each relation, with weights and probabilities of their own."""
        make_rules = self.make_rulebook or self._select_rulebook
        return self._with(
            dataset=self.dataset,
            make_rules=make_rules,
            calibrator=self.rulebook_calibrator,
            hooks=Prefixed(self.hooks, "rulebook-"),
        )

    @cached_property
    def vetoes(self) -> Sequence[Rule]:
        return self.folder.vetoes(self.dataset.vocabulary) if self.folder else self.banned

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """As in `metrics.json`."""
        stored = self.folder and self.folder.metrics()
        return stored or measure(self, self.rulebook if self.has_rulebook else None)

    def ranks(self) -> list[Ranked]:
        """As its folder has them, unless they or its rules were changed by hand."""
        own, files = self.folder, (*rule_files(RULES), NETWORK, RANKS)
        is_changed = own and any(manifest.find_fault(own.path / n) for n in files)
        return (own and not is_changed and own.ranks()) or super().ranks()

    @cached_property
    def changes(self) -> dict[str, Any] | None:
        """What the edit that made it changed, in rules and in MRR."""
        return None if self.origin is None else changes.compare(self.origin, self)

    def veto(self, rules: Rules) -> Self:
        """Without these constraints, or these rules and all that contain them; also later."""
        return self.edit(veto=rules)

    def add_rules(self, rules: Rules) -> Self:
        return self.edit(add=rules)

    def add_facts(self, facts: Facts, **reading: Any) -> Self:
        """Their entities may be new."""
        return self.edit(facts=[facts], **reading)

    def accept(self, facts: Facts, **reading: Any) -> Self:
        """Adds those that are new. None of them is suspect afterwards."""
        return self.edit(accept=[facts], **reading)

    def reject(self, facts: Facts, **reading: Any) -> Self:
        """Removes those that are known. None of them is proposed afterwards."""
        return self.edit(reject=[facts], **reading)

    def patch(self, form: str = "tsv") -> str:
        """What all edits added to the source and removed from it, as `tsv`, `sql` or `sparql`."""
        return patch(self.dataset, self.decisions.added, self.decisions.removed, form)

    def edit(
        self,
        *,
        veto: Rules = (),
        add: Rules = (),
        facts: Iterable[Facts] = (),
        accept: Iterable[Facts] = (),
        reject: Iterable[Facts] = (),
        rulebook_size: int | None = None,
        **reading: Any,
    ) -> Self:
        """A new run, in which the relations that these edits concern are fitted again.

        Args:
            veto: With `add`, rules or constraints: as text, as a `Path` or as records.
            facts: With `accept` and `reject`, any number of files, frames and lists of facts.
            rulebook_size: Selects the whole rulebook again, with so many rules a relation.
        """
        verdicts = {ADDED: facts, ACCEPTED: accept, REJECTED: reject}
        edit = read_edit(self, veto, add, verdicts, rulebook_size, (), reading)
        return self.edited(edit, *edit.refit(Hooks(), self.workers))

    def edited(self, edit: Edit, rules: RuleSet, rulebook: RuleSet, **parts: Any) -> Self:
        """With the rules that `edit.refit` gave. What it left alone keeps its calibration."""
        kept = self.rulebook.calibration if edit.keeps_rulebook else Calibration({})
        return self.of(
            edit.dataset,
            rules,
            rulebook,
            edit.config,
            calibrator=partial(recalibrate, self.calibration, edit.refitted),
            rulebook_calibrator=partial(recalibrate, kept, edit.refitted),
            origin=edit,
            banned=edit.edits.vetoes,
            decisions=edit.decisions,
            **{"workers": self.workers} | parts,
        )

    def save(self, path: str | Path) -> None:
        """Into a new folder, which all commands then take. It appears whole or not at all."""
        with storage.new_folder(Path(path).expanduser()) as partial_path:
            folder = Folder(partial_path)
            write_config(folder.path, self.config)
            wanted = files_of(self.dataset, True, self.vetoes, self.decisions, False).inputs
            folder.write_inputs(self.dataset, self.vetoes, self.decisions, wanted)
            for name, theory in ((RULES, self), (RULEBOOK, self.rulebook)):
                folder.write_rules(name, theory.rule_set)
                folder.write_calibration(name, theory.calibration)
            folder.write_ranks(self.ranks())
            folder.write_metrics(
                self.metrics if self.has_rulebook else measure(self, self.rulebook)
            )

    def _select_rulebook(self) -> RuleSet:
        from reasoner.kg import select_rulebook  # Predicting must not wait for the optimisers.

        if self.folder:
            _log.info("this run has no rulebook, so one is selected now; --output=NEW stores it")
        workers = self.options["workers"]
        return select_rulebook(
            self.dataset, self.rule_set, config=self.settings, vetoes=self.vetoes, workers=workers
        )


def load_predictor(
    workdir: str | Path, *, rulebook: bool = False, negatives: Rows | None = None
) -> Predictor:
    """The calibrated predictor of a run's folder, over its own facts.

    Args:
        rulebook: Use the rulebook alone.
        negatives: Facts known to be false. Probabilities then tell validation facts from such.
    """
    run = Run.open(workdir)
    theory = run.rulebook if rulebook else run
    return (theory if negatives is None else theory.calibrated_on(negatives)).predictor
