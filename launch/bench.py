"""Measures speed, beside a baseline in the same run.

Usage: python -m launch.bench [--only=NAME,...] [--flag=value ...]

The prover's baseline is SWI-Prolog, and is left out where swipl is not on the PATH.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from absl import flags

from launch import bench_prover, command
from launch.bench_timing import Measurement
from reasoner.errors import InputError

FLAGS = flags.FlagValues()
flags.DEFINE_list("only", None, "Benchmarks to run. Default: all of them.", flag_values=FLAGS)
flags.DEFINE_string(
    "kb", None, "The program for `tabling`. Default: a generated one.", flag_values=FLAGS
)
flags.DEFINE_integer("max_nodes", 100_000, "For a query of `search`.", 1, flag_values=FLAGS)
flags.DEFINE_integer("repeats", 3, "Runs of each; the fastest counts.", 1, flag_values=FLAGS)
flags.DEFINE_enum("format", "text", ["text", "jsonl"], "Of the results.", flag_values=FLAGS)

BENCHMARKS: dict[str, Callable[[], list[Measurement]]] = {
    "search": lambda: bench_prover.search(FLAGS.max_nodes, FLAGS.repeats),
    "tabling": lambda: bench_prover.tabling(
        FLAGS.kb and Path(FLAGS.kb).expanduser(), FLAGS.repeats
    ),
    "startup": lambda: bench_prover.startup(FLAGS.repeats),
}


def main() -> int:
    names = FLAGS.only or list(BENCHMARKS)
    if unknown := sorted(set(names) - BENCHMARKS.keys()):
        raise InputError(f"no benchmark {unknown[0]!r}; there are {', '.join(BENCHMARKS)}")
    for name in names:
        for row in BENCHMARKS[name]():
            if FLAGS.format == "jsonl":
                print(json.dumps({"benchmark": name, **row._asdict()}), flush=True)
            else:
                rate = f"{row.amount:>11,} {row.unit:8} {row.amount / row.seconds:>11,.0f} a second"
                print(f"{name:9} {row.system:11} {row.seconds:8.2f} s {rate}", flush=True)
    return command.DONE


if __name__ == "__main__":
    sys.exit(command.run(main, FLAGS, __doc__, sys.argv[1:]))
