"""Learns rules from facts, finds missing and wrong ones, and proves queries.

$ gridhorn grid --dataset=facts.csv --workdir=run
$ gridhorn predict --workdir=run --missing=20

`gridhorn NAME` is `python -m launch.NAME`, and `gridhorn NAME --help` has its flags.
"""

import runpy
import sys

from reasoner.runtime.suggestions import did_you_mean

COMMANDS = {
    "grid": "Learn rules from a graph, and evaluate them",
    "rules": "Read a run's rules; veto and add rules and facts",
    "predict": "Answer queries; list missing and suspect facts",
    "review": "Open a page on which to decide on facts and rules",
    "prove": "Prove queries over a Datalog program or a run",
    "horn": "Train a search guide for a program",
    "reproduce": "Run an experiment of the manual",
    "bench": "Measure speed and memory",
}


def main() -> int:
    name = sys.argv[1] if sys.argv[1:] else "--help"
    if name in ("--help", "-h"):
        print(__doc__, *(f"  {name:10} {about}" for name, about in COMMANDS.items()), sep="\n")
        return 0
    if name not in COMMANDS:
        hint = did_you_mean(name, COMMANDS) or f"; the commands are {', '.join(COMMANDS)}"
        print(f"error: there is no command {name!r}{hint}", file=sys.stderr)
        return 2
    del sys.argv[1]
    runpy.run_module(f"launch.{name}", run_name="__main__", alter_sys=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
