"""Prints a run's rulebook; or bans rules, adds rules or facts, and refits into a new run folder.

Usage: python -m launch.rules --workdir=RUN [--relation=NAME] [--flag=value ...]
       python -m launch.rules --workdir=RUN --veto=FILE --output=NEW [--flag=value ...]
"""

import logging
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from grid_jax.config import Config
from launch.cli import changes, command, listing
from launch.cli.edits import Request, read_request
from launch.cli.flags import Flags
from launch.cli.labels import load_labels
from launch.cli.progress import heartbeat
from launch.jobs import run_folder, signals
from launch.jobs.claim import claim
from launch.jobs.job import Job
from launch.report import results
from reasoner.errors import InputError
from reasoner.kg import Calibration, RuleSet
from reasoner.kg.prediction.probability.calibrating import recalibrate
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.run import VETOES, Run
from reasoner.runtime import run_record, storage
from reasoner.runtime.run_record import read_config
from reasoner.runtime.team import Team

FLAGS = Flags()
FLAGS.add("workdir", str, None, "A run folder of launch.grid.")
FLAGS.add("relation", list[str], None, "Print the rules of this head only.")
FLAGS.add("all", bool, False, "Print every rule, not only the rulebook's.")
FLAGS.add("top_k", int, None, "Print at most this many rules for each relation.", 1)
FLAGS.add_labels()
FLAGS.add("format", ("text", "jsonl", "tsv"), "text", "Of the results.")
FLAGS.add("veto", list[str], None, "Rules to ban, with all that contain them.")
FLAGS.add("add", list[str], None, "Rules to weigh with the rest.")
FLAGS.add("facts", list[str], None, "Facts to add. They may bring new entities.")
FLAGS.add_columns()
FLAGS.add("rulebook_size", int, None, "Select the rulebook again, with this many a relation.")
FLAGS.add("output", str, None, "The new run folder. The old one stays as it is.")
FLAGS.add("workers", int, None, "Processes for refitting. Default: one a core.", 1)

_EDITS = ("veto", "add", "facts")

_log = logging.getLogger(__name__)


def main() -> int:
    if FLAGS.workdir is None:
        raise InputError("--workdir is needed: a run folder of launch.grid")
    run = Run(FLAGS.workdir)
    config = run_folder.stored_settings(Config, run.config["settings"])
    if FLAGS.facts is None:
        FLAGS.warn_if_given(FLAGS.reading(), "without --facts")
    with heartbeat():
        if FLAGS.output:
            _edit(run, config, Path(FLAGS.output).expanduser())
        else:
            _print(run, config)
    return command.DONE


def _print(run: Run, config: Config) -> None:
    for name in (*_EDITS, "rulebook_size"):
        if FLAGS[name].present:
            raise InputError(f"--{name} needs --output, a folder for the refitted run")
    dataset, names = run.dataset, run.dataset.vocabulary
    labels = load_labels(run.workdir, FLAGS.labels, names.entity_ids, names.relation_ids)
    relations = FLAGS.relation and labels.relations.ids(FLAGS.relation, "--relation")
    rules = run.rules(relations, rulebook=run.has_rulebook and not FLAGS.all)
    if not (run.has_rulebook or FLAGS.all):
        from reasoner.kg import select_rulebook

        _log.info("this run has no rulebook, so one is selected now; --output=NEW stores it")
        rules = select_rulebook(dataset, rules, config=config, workers=FLAGS.workers)
    if not len(rules) and not relations:
        _log.warning("warning: there is no rule to print")
    found = listing.sections(dataset, rules, relations, FLAGS.top_k)
    if FLAGS.format == "jsonl":
        listing.print_json(found, rules, labels)
    elif FLAGS.format == "tsv":
        listing.print_table(found, labels)
    else:
        listing.print_text(found, labels)


def _edit(run: Run, config: Config, output: Path) -> None:
    FLAGS.warn_if_given(["relation", "all", "top_k"], "with --output")
    FLAGS.warn_if_given(["format"] * (FLAGS.format == "tsv"), "as tsv with --output")
    if run.workdir.resolve() in (output.resolve(), *output.resolve().parents):
        raise InputError("--output must be outside --workdir, which stays as it is")
    if config.method == "paper" and any(FLAGS[name].value for name in _EDITS):
        raise InputError(f"{run.workdir}: only a run of --method=full has weights to refit")
    signals.catch()
    keeps_rulebook = run.has_rulebook and FLAGS.rulebook_size is None
    if FLAGS.rulebook_size is not None:
        config = replace(config, rulebook_size=FLAGS.rulebook_size)
    request = read_request(run, FLAGS)
    names = request.dataset.vocabulary
    old = changes.State(
        run.rules().suited_to(names),
        run.rules(rulebook=True).suited_to(names) if run.has_rulebook else None,
        storage.read_json(path) if (path := run.workdir / "metrics.json").exists() else {},
    )
    request.warn_of_idle_vetoes([*old.rules, *(old.rulebook or ())])
    rules, rulebook = _refit_into(output, run, request, old, config, keeps_rulebook)

    new = changes.State(rules, rulebook, storage.read_json(output / "metrics.json"))
    refitted = [names.relations[r] for r in request.edits.refitted(old.rules, old.rulebook)]
    found = changes.compare(old, new, list(request.new_vetoes), request.edits.added, refitted)
    changes.show(
        found | {"facts": request.facts, "output": str(output)}, request.labels, FLAGS.format
    )


def _refit_into(
    output: Path,
    run: Run,
    request: Request,
    old: changes.State,
    config: Config,
    keeps_rulebook: bool,
) -> tuple[RuleSet, RuleSet]:
    """The same command again resumes, and makes a lost file anew."""
    from reasoner.kg.fitting.editing import refit  # Printing must not wait for the optimisers.

    dataset, edits, team = request.dataset, request.edits, Team()
    files = results.run_files(rulebook=True, labels=request.labels, vetoes=bool(edits.vetoes))
    files = files._replace(learned=files.learned + files.selected, selected=())
    record = _record(run, request, config)
    if (output / "config.json").exists():
        there = read_config(output, "grid")
        if any(there[part] != record[part] for part in ("data", "settings")):
            raise InputError(f"{output}: holds another run. Choose another --output")
    stale = results.stale_files(output, request.labels)
    with claim(output, record, Config, files, team, stale) as (_, wanted):
        results.write_inputs(output, dataset, request.labels, wanted)
        if VETOES in wanted:
            texts = (str(to_clause(rule, dataset.vocabulary)) for rule in edits.vetoes)
            storage.write_json_lines(output / VETOES, ({"rule": text} for text in texts))
            run_record.record(output, VETOES)
        if not (output / "training.jsonl").exists():
            storage.write_json_lines(
                output / "training.jsonl", storage.read_log(run.workdir / "training.jsonl")
            )
        if "rules.jsonl" not in wanted:
            rules, rulebook = (Run(output).rules(rulebook=each) for each in (False, True))
        if wanted:
            with Job(output, team, uses_devices=False) as job:
                workers = FLAGS.workers
                if "rules.jsonl" in wanted:
                    kept = old.rulebook if keeps_rulebook else None
                    rules, rulebook = refit(
                        dataset,
                        old.rules,
                        kept,
                        edits,
                        config,
                        job,
                        results.workers_for(dataset, workers),
                    )
                    results.save_rules(output, "rulebook.jsonl", rulebook)
                    results.save_rules(output, "rules.jsonl", rules)
                calibrators = _calibrators(
                    run, edits.refitted(old.rules, old.rulebook), keeps_rulebook
                )
                results.finish(dataset, rules, rulebook, config, wanted, job, workers, calibrators)
    return rules, rulebook


def _calibrators(
    run: Run, refitted: list[int], keeps_rulebook: bool
) -> dict[str, Callable[..., Calibration]]:
    own = run.calibration(rulebook=True) if keeps_rulebook else Calibration({})
    pairs = zip(results.CALIBRATIONS, (run.calibration(), own), strict=True)
    return {name: partial(recalibrate, before, refitted) for name, before in pairs}


def _record(run: Run, request: Request, config: Config) -> dict[str, Any]:
    """The `config.json`. With `edits`, no command of launch.grid takes the run for its own."""
    dataset, edits, stored = request.dataset, request.edits, run.config
    origin = [
        results.checksum_of_rules(run.workdir),
        *map(results.digest, (edits.vetoes, edits.added)),
    ]
    data = results.sizes(dataset) | {
        "heads": run.heads,
        "checksum": dataset.checksum,
        "imported": results.digest(edits.added) or stored["data"].get("imported"),
        "edits": results.digest(origin),
    }
    return stored | {
        "data": data,
        "settings": stored["settings"] | asdict(config),
        "given": sorted({*stored.get("given", ()), "rulebook_size"}),
        "unfitted_facts": request.unfitted,
    }


if __name__ == "__main__":
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:]))
