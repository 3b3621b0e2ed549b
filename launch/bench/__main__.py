"""Measures speed and peak memory, beside a baseline in the same run.

$ gridhorn bench --only=ranking,tabling --dataset=umls
$ gridhorn bench --on_paper=run

On a graph: counting, ranking, fitting, generation and learning. The baseline is Algorithm 1 as
printed, and gridhorn/N runs on N cores. For the prover: search, tabling, closure, table and
startup. The baseline is SWI-Prolog, and is left out where swipl is not on the PATH.
"""

import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from launch.bench import cores, graph, prover
from launch.bench.timing import Measurement
from launch.cli import command
from launch.cli.flags import Flags
from reasoner.errors import InputError
from reasoner.kg import Dataset, load_dataset
from reasoner.runtime.settings import EFFORTS

FLAGS = Flags()
FLAGS.add("only", list, None, "Benchmarks to run. Default: all of them.")
FLAGS.add_dataset()
FLAGS.add("rules", str, None, "A rules.jsonl or an AnyBURL file. Default: walks.")
FLAGS.add("scale", float, 1.0, "Samples or multiplies the training facts.", 0.001, 100)
FLAGS.add("effort", tuple(EFFORTS), "standard", "Of `fitting` and `learning`.")
FLAGS.add("kb", str, None, "The program for `tabling`. Default: a generated one.")
FLAGS.add("max_nodes", int, 100_000, "For a query of `search`.", 1)
FLAGS.add("repeats", int, 3, "Runs of each; the fastest counts.", 1)
FLAGS.add("on_paper", str, None, "A run folder, whose time on 2 to 64 cores is worked out.")
FLAGS.add("format", ("text", "jsonl"), "text", "Of the results.")
COMMON = "only dataset rules scale effort kb repeats on_paper format".split()


@cache
def _dataset() -> Dataset:
    dataset = load_dataset(FLAGS.dataset, FLAGS.data_dir, schema=FLAGS.schema, **FLAGS.reading())
    return graph.scaled(dataset, FLAGS.scale)


@cache
def _paths() -> graph.Paths:
    return graph.read_paths(_dataset(), _path(FLAGS.rules))


def _path(flag: str | None) -> Path | None:
    return Path(flag).expanduser() if flag else None


BENCHMARKS: dict[str, Callable[[], list[Measurement]]] = {
    "counting": lambda: graph.counting(_dataset(), _paths(), FLAGS.repeats),
    "ranking": lambda: graph.ranking(_dataset(), _paths(), FLAGS.repeats),
    "fitting": lambda: graph.fitting(_dataset(), FLAGS.effort, FLAGS.repeats),
    "generation": lambda: graph.generation(_dataset(), FLAGS.repeats),
    "learning": lambda: graph.learning(_dataset(), FLAGS.effort),
    "search": lambda: prover.search(FLAGS.max_nodes, FLAGS.repeats),
    "tabling": lambda: prover.tabling(_path(FLAGS.kb), FLAGS.repeats),
    "closure": lambda: prover.closure(FLAGS.repeats),
    "table": lambda: prover.table(FLAGS.repeats),
    "startup": lambda: prover.startup(FLAGS.repeats),
}
_ON_A_GRAPH = ("counting", "ranking", "fitting", "generation", "learning")
_READERS = dict.fromkeys(
    ["dataset", "columns", "file_format", "header", "sheet", "data_dir", "scale"], _ON_A_GRAPH
) | {
    "rules": ("counting", "ranking"),
    "effort": ("fitting", "learning"),
    "kb": ("tabling",),
    "max_nodes": ("search",),
    "repeats": tuple(BENCHMARKS.keys() - {"learning"}),
}


def main() -> int:
    if run := _path(FLAGS.on_paper):
        FLAGS.warn_if_given(["only", *_READERS], "with --on_paper")
        for each in cores.schedules(run, (2, 4, 8, 16, 32, 64)):
            words = f"{each.seconds:6.0f} s, of which it waits {each.waited:5.0f} s for host tasks"
            text = f"{each.cores:2} cores: {words}"
            print(json.dumps(each._asdict()) if FLAGS.format == "jsonl" else text)
        return command.DONE
    names = FLAGS.only or list(BENCHMARKS)
    if unknown := sorted(set(names) - BENCHMARKS.keys()):
        raise InputError(f"no benchmark {unknown[0]!r}; there are {', '.join(BENCHMARKS)}")
    idle = [flag for flag, readers in _READERS.items() if set(readers).isdisjoint(names)]
    FLAGS.warn_if_given(idle, f"on {', '.join(names)}")
    if "dataset" not in idle:
        FLAGS.warn_of_idle_data_flags()
    for name in names:
        for row in BENCHMARKS[name]():
            if FLAGS.format == "jsonl":
                print(json.dumps({"benchmark": name, **row._asdict()}), flush=True)
            else:
                cost = f"{row.seconds:8.2f} s {row.peak_bytes / 1e6:6,.0f} MB"
                rate = f"{row.amount:>11,} {row.unit:8} {row.amount / row.seconds:>11,.0f} a second"
                print(f"{name:10} {row.system:11} {cost} {rate}", flush=True)
    return command.DONE


if __name__ == "__main__":
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:], COMMON))
