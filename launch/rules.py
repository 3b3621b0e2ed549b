"""Prints a run's rulebook or constraints; or edits the run, and refits it into a new folder.

$ gridhorn rules --workdir=run --relation=born_in
$ gridhorn rules --workdir=run --constraints
$ gridhorn rules --workdir=run --veto=wrong.pl --reject=false.tsv --output=run2
$ gridhorn rules --workdir=run2 --changes=sql
"""

import logging
import sys
from dataclasses import replace
from pathlib import Path

from launch.cli import changes, command, constraints, listing
from launch.cli.flags import Flags
from launch.cli.progress import heartbeat
from launch.jobs import signals
from launch.jobs.editing import edit_into
from reasoner.errors import InputError
from reasoner.kg.files.queries.patch import PATCHES
from reasoner.run import Run
from reasoner.run.decisions import ACCEPTED, ADDED, REJECTED
from reasoner.run.draft import Draft
from reasoner.run.editing import read_edit

FLAGS = Flags()
FLAGS.add("workdir", str, None, "A run folder of launch.grid.")
FLAGS.add("relation", list[str], None, "Print the rules of this head only.")
FLAGS.add("constraints", bool, False, "Print what the facts obey, in place of the rules.")
FLAGS.add("changes", PATCHES, None, "Print what all edits changed in the source, as a patch.")
FLAGS.add("all", bool, False, "Print every rule, not only the rulebook's; or every constraint.")
FLAGS.add("top_k", int, None, "Print at most this many rules for each relation.", 1)
FLAGS.add_labels()
FLAGS.add("format", ("text", "jsonl", "tsv"), "text", "Of the results.")
FLAGS.add("veto", list[str], None, "Constraints to ban; or rules, with all that contain them.")
FLAGS.add("add", list[str], None, "Constraints to check; or rules to weigh with the rest.")
FLAGS.add("facts", list[str], None, "Facts to add. They may bring new entities.")
FLAGS.add("accept", list[str], None, "Facts that are true: they are added, or confirmed.")
FLAGS.add("reject", list[str], None, "Facts that are false: they are removed, and barred.")
FLAGS.add("reviewed", str, None, "A review.jsonl of launch.review, whose decisions to apply.")
FLAGS.add_columns()
FLAGS.add("rulebook_size", int, None, "Select the rulebook again, with this many a relation.")
FLAGS.add("output", str, None, "The new run folder. The old one stays as it is.")
FLAGS.add("workers", int, None, "Processes for refitting. Default: one a core.", 1)
COMMON = "workdir relation constraints veto add facts accept reject output changes format".split()

_log = logging.getLogger(__name__)


def main() -> int:
    if FLAGS.workdir is None:
        raise InputError("--workdir is needed: a run folder of launch.grid")
    if not (FLAGS.facts or FLAGS.accept or FLAGS.reject):
        FLAGS.warn_if_given(FLAGS.reading(), "without --facts, --accept or --reject")
    with heartbeat():
        (_edit if FLAGS.output else _print)()
    return command.DONE


def _print() -> None:
    for name in ("veto", "add", "facts", "accept", "reject", "reviewed", "rulebook_size"):
        if FLAGS[name].present:
            raise InputError(f"--{name} needs --output, a folder for the refitted run")
    run = replace(Run.open(FLAGS.workdir, labels=FLAGS.labels or ()), workers=FLAGS.workers)
    relations = FLAGS.relation and run.labels.relations.ids(FLAGS.relation, "--relation")
    if FLAGS.changes:
        FLAGS.warn_if_given(["constraints", "relation", "all", "top_k", "format"], "with --changes")
        sys.stdout.write(run.patch(FLAGS.changes))
    elif FLAGS.constraints:
        if not run.is_constrained:
            raise InputError("only a run of --method=full has constraints")
        found, is_whole = run.constraints(relations), bool(FLAGS.all or FLAGS.top_k or relations)
        constraints.show(found[: FLAGS.top_k], run.labels, FLAGS.format, is_whole)
    else:
        _print_rules(run, relations)


def _print_rules(run: Run, relations: list[str] | None) -> None:
    theory = run if FLAGS.all else run.rulebook
    if not (relations or len(theory.rule_set)):
        _log.warning("warning: there is no rule to print")
    listing.show(theory.sections(relations, FLAGS.top_k), run.labels, FLAGS.format)


def _edit() -> None:
    FLAGS.warn_if_given(["relation", "all", "top_k", "constraints", "changes"], "with --output")
    FLAGS.warn_if_given(["format"] * (FLAGS.format == "tsv"), "as tsv with --output")
    signals.catch()
    veto, add = (list(map(Path, FLAGS[name].value or ())) for name in ("veto", "add"))
    run, labels = Run.open(FLAGS.workdir), FLAGS.labels or ()
    facts = {ADDED: FLAGS.facts or (), ACCEPTED: FLAGS.accept or (), REJECTED: FLAGS.reject or ()}
    if FLAGS.reviewed is None:
        edit = read_edit(run, veto, add, facts, FLAGS.rulebook_size, labels, FLAGS.reading())
    elif veto or add or labels or any(facts.values()) or FLAGS.rulebook_size:
        raise InputError("--reviewed takes no other edit; make those in a step of their own")
    elif not (path := Path(FLAGS.reviewed).expanduser()).is_file():
        raise InputError(f"{path}: is no file")
    else:
        edit = Draft(run, path).edit()
    found = edit_into(output := Path(FLAGS.output).expanduser(), edit, FLAGS.workers)
    changes.show(found | {"output": str(output)}, edit.dataset.vocabulary.labels, FLAGS.format)


if __name__ == "__main__":
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:], COMMON))
