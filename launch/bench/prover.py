"""The prover's benchmarks. Each times whole processes, from their start to their last answer."""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from horn_jax.synthetic import synthetic_program
from launch.bench.timing import Measurement, race
from launch.cli import command
from reasoner.logic import goals as meaning
from reasoner.logic.names import quote
from reasoner.logic.terms import Atom, Clause, Var, mapped
from reasoner.prover import Program
from reasoner.runtime import storage

_SHARED = ("=", "\\=", "dif")  # predicates that are SWI-Prolog's too

# The same search and the same nodes as `standard`. A step is one indexed call, with no append.
_META_INTERPRETER = """
solve(Goals, Depth, Count) :-
    arg(1, Count, Before), (Before >= {max_nodes} -> throw(limit) ; true),
    Nodes is Before + 1, nb_setarg(1, Count, Nodes),
    expand(Goals, Depth, Count).
expand([], _, _).
expand([Goal|Rest], Depth, Count) :-
    Depth < 15, Deeper is Depth + 1, step(Goal, Goals, Rest), solve(Goals, Deeper, Count).
main :- forall(query(Goal), (
    duplicate_term(count(0), Count), ignore(catch(solve([Goal], 0, Count), limit, true)),
    arg(1, Count, Nodes), print(Nodes), nl)).
"""


def search(max_nodes: int, repeats: int) -> list[Measurement]:
    """`standard` on the test queries of a synthetic program of 500 statements."""
    program, (_, queries) = synthetic_program(500, seed=0)
    steps = (
        f"step({head}, [{', '.join(map(str, body))}|Rest], Rest)."
        if body
        else f"step({head}, R, R)."
        for head, body in program.clauses
    )
    rival = [
        _META_INTERPRETER.format(max_nodes=max_nodes),
        *steps,
        *(f"query({q})." for q in queries),
    ]
    with tempfile.TemporaryDirectory() as folder:
        ours = _prove(
            folder, program.clauses, queries, "--strategy=standard", f"--max_nodes={max_nodes}"
        )
        systems = {"gridhorn": lambda: sum(json.loads(line)["nodes"] for line in ours())}
        if theirs := _swi_prolog(folder, rival):
            systems["swi-prolog"] = lambda: sum(map(int, theirs()))
        return race(systems, "nodes", repeats)


def closure(repeats: int) -> list[Measurement]:
    """A million answers: each of 1,000 nodes reaches all, along a ring and 1,000 random edges."""
    rng, size = random.Random(0), 1000
    edges = [(i, j) for i in range(size) for j in ((i + 1) % size, rng.randrange(size))]
    return _all_answers(_paths(edges), repeats)


def table(repeats: int) -> list[Measurement]:
    """Loads a million facts of three columns from a CSV file, and looks one up."""
    rng, size = random.Random(0), 1_000_000
    rows = (f"order{i},customer{rng.randrange(50_000)},{rng.randrange(999)}" for i in range(size))
    with tempfile.TemporaryDirectory() as folder:
        path = _write(folder, "sale.csv", ["order,customer,amount", *rows])
        ours = _prove(folder, [], ["sale(order7, Customer, Amount)"], f"--facts={path}")
        systems = {"gridhorn": lambda: size * len(ours())}
        load = f"csv_read_file('{path}', [_|Rows], [functor(sale)]), maplist(assertz, Rows)"
        if theirs := _swi_prolog(folder, [f"main :- {load}, sale(order7, C, _), print(C), nl."]):
            systems["swi-prolog"] = lambda: size * len(theirs())
        return race(systems, "facts", repeats)


def tabling(path: Path | None, repeats: int) -> list[Measurement]:
    """Loads a program, and lists every answer of each predicate that has a rule."""
    rng = random.Random(0)
    edges = [(rng.randrange(300), rng.randrange(300)) for _ in range(600)]
    return _all_answers(Program.load(path) if path else _paths(edges), repeats)


def _all_answers(program: Program, repeats: int) -> list[Measurement]:
    clauses = [Clause(_own(head), tuple(map(_own, body))) for head, body in program.clauses]
    derived = sorted({(head.predicate, len(head.args)) for head, body in clauses if body})
    goals = [Atom(name, tuple(Var(f"X{i}") for i in range(arity))) for name, arity in derived]
    atoms = (atom for clause in clauses for atom in meaning.called(clause.body, ()))
    called = {(atom.predicate, len(atom.args)) for atom in atoms if not atom.is_comparison}
    empty = sorted(called - {(head.predicate, len(head.args)) for head, _ in clauses})
    lines = [f":- table {quote(name)}/{arity}." for name, arity in derived]
    lines += [f":- dynamic {quote(name)}/{arity}." for name, arity in empty]
    lines += map(str, clauses)
    listing = ", ".join(f"forall({goal}, (writeq({goal}), nl))" for goal in goals)
    with tempfile.TemporaryDirectory() as folder:
        ours = _prove(folder, lines, goals, "--all", "--format=text")
        systems = {"gridhorn": lambda: sum(line[:1] in "Xt" for line in filter(None, ours()))}
        if theirs := _swi_prolog(folder, [*lines, f"main :- {listing}."]):
            systems["swi-prolog"] = lambda: len(theirs())
        return race(systems, "answers", repeats)


def startup(repeats: int) -> list[Measurement]:
    """One query on a small file."""
    with tempfile.TemporaryDirectory() as folder:
        ours = _prove(folder, ["mortal(X) :- human(X).", "human(socrates)."], ["mortal(X)"])
        return race({"gridhorn": lambda: len(json.loads(ours()[0])["answers"])}, "answers", repeats)


def _own(atom: Atom) -> Atom:
    """Renames a predicate, so that a program's `member/2` does not clash with SWI-Prolog's."""
    return mapped(atom, lambda t: t, lambda name: f"kb_{name}" if name not in _SHARED else name)


def _paths(edges: Iterable[tuple[int, int]]) -> Program:
    facts = "".join(f"edge(n{a}, n{b}).\n" for a, b in edges)
    return Program.parse(
        f"path(X, Y) :- path(X, Z), edge(Z, Y). path(X, Y) :- edge(X, Y).\n{facts}"
    )


def _prove(
    folder: str, clauses: Iterable[object], queries: Iterable[object], *flags: str
) -> Callable[[], list[str]]:
    files = [
        f"--kb={_write(folder, 'kb.pl', clauses)}",
        f"--queries={_write(folder, 'q', queries)}",
    ]
    arguments = [sys.executable, "-m", "launch.prove", *files, *flags]
    arguments += ["--format=jsonl"] * ("--format=text" not in flags)
    return lambda: _output(arguments, (command.DONE, command.FALSE, command.LIMIT))


def _swi_prolog(folder: str, lines: Iterable[str]) -> Callable[[], list[str]] | None:
    if not shutil.which("swipl"):
        return None
    header = [":- encoding(utf8).", ":- style_check(-discontiguous), style_check(-singleton)."]
    path = _write(folder, "rival.pl", [*header, *lines])
    return lambda: _output(["swipl", "-q", "-O", "-g", "main", "-t", "halt", path], (0,))


def _write(folder: str, name: str, lines: Iterable[object]) -> str:
    storage.write_text(Path(folder, name), "".join(f"{line}\n" for line in lines))
    return str(Path(folder, name))


def _output(arguments: list[str], statuses: tuple[int, ...]) -> list[str]:
    done = subprocess.run(
        arguments, capture_output=True, stdin=subprocess.DEVNULL, encoding="utf-8"
    )
    if done.returncode not in statuses:
        raise RuntimeError(f"{arguments[0]} failed: {done.stderr}")
    return done.stdout.split("\n")[:-1]
