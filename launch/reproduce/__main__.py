"""Runs an experiment of one of the two papers. Run again, it reuses finished runs and resumes.

$ gridhorn reproduce --table=grid-main --effort=quick

It writes NAME.md and NAME.json, with the paper's figures beside ours, and NAME.png into --workdir.
"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from launch.cli import command
from launch.cli.flags import Flags
from launch.jobs import signals
from launch.reproduce import (
    audit_table,
    error_tables,
    grid_tables,
    hop_table,
    horn_tables,
    network_table,
    probability_table,
    reinforce_table,
    search_tables,
    term_tables,
    value_table,
)
from launch.reproduce.lab import Lab
from launch.reproduce.table import Table
from reasoner.errors import InputError
from reasoner.runtime.settings import EFFORTS
from reasoner.runtime.suggestions import did_you_mean

TABLES: dict[str, Callable[[Lab], Table]] = {
    "grid-main": grid_tables.accuracy,
    "grid-rule-types": grid_tables.rule_types,
    "grid-alpha": grid_tables.alpha,
    "grid-rl": grid_tables.rewards,
    "grid-reinforce": reinforce_table.long_reinforce,
    "grid-sources": grid_tables.sources,
    "grid-noise": grid_tables.noise,
    "grid-size": grid_tables.size,
    "grid-cost": grid_tables.cost,
    "grid-structure": grid_tables.structure,
    "grid-terms": term_tables.terms,
    "grid-efforts": term_tables.efforts,
    "grid-network": network_table.network,
    "grid-rulebook": term_tables.rulebook,
    "grid-planted": search_tables.planted,
    "grid-values": value_table.values,
    "grid-probabilities": probability_table.probabilities,
    "grid-audit": audit_table.audit,
    "grid-errors": error_tables.errors,
    "grid-repairs": error_tables.repairs,
    "grid-hops": hop_table.hops,
    "horn-main": horn_tables.strategies,
    "horn-ablation": horn_tables.ablation,
    "horn-layered": horn_tables.layered,
    "horn-consistency": horn_tables.consistency,
}

FLAGS = Flags()
FLAGS.add("table", str, None, "The experiment.")
FLAGS.add("list", bool, False, "Name the tables.")
FLAGS.add("workdir", str, "runs/reproduce", "For tables and their runs.")
FLAGS.add(
    "seeds",
    str,
    None,
    "How many, from 0; or with a comma, which. Default: five, and one on a large graph.",
)
FLAGS.add("datasets", list, None, "Graphs, in place of a table's own; for horn, sizes.")
FLAGS.add("effort", tuple(EFFORTS), "standard", "Of every run.")
FLAGS.add_data_dir()


def main() -> int:
    if FLAGS.list:
        FLAGS.warn_if_given([name for name in FLAGS if name != "list"], "with --list")
        for name, experiment in TABLES.items():
            print(f"{name:19} {_title(experiment)}")
        return command.DONE
    if FLAGS.table not in TABLES:
        hint = did_you_mean(FLAGS.table or "", TABLES)
        raise InputError(f"--table must be one of the names that --list gives{hint}")
    if FLAGS.table.startswith("horn"):
        FLAGS.warn_if_given(["data_dir"], "on a horn table")
    if every_effort := FLAGS.table == "grid-efforts":
        FLAGS.warn_if_given(["effort"], "on the table of all efforts")
    signals.catch()
    workdir = Path(FLAGS.workdir).expanduser()
    lab = Lab(workdir, FLAGS.effort, FLAGS.data_dir, FLAGS.datasets, _seeds(FLAGS.seeds))
    table, title = TABLES[FLAGS.table](lab), _title(TABLES[FLAGS.table])
    effort = "all" if every_effort else lab.effort
    print(table.write(workdir, FLAGS.table, title, effort, lab.seeds_used), end="")
    return command.DONE


def _title(experiment: Callable[[Lab], Table]) -> str:
    return str(experiment.__doc__).partition("\n")[0].removesuffix(".")


def _seeds(text: str | None) -> Sequence[int] | None:
    if text is None:
        return None
    numbers = [part.strip() for part in text.removesuffix(",").split(",")]
    if all(number.isdecimal() for number in numbers):
        seeds = sorted(set(map(int, numbers))) if "," in text else range(int(text))
        if seeds:
            return seeds
    raise InputError(f"--seeds must be a count from 1, or seeds with commas, not {text!r}")


if __name__ == "__main__":
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:]))
