"""Random stratified programs in the whole language, as text in two orders of their goals."""

import random
from itertools import count

VALUES = ["0", "1", "2", "3", "-2", "1.0", "2.5"]
# A predicate may call its own level and lower ones, and negate or aggregate only lower ones.
LEVELS = [[("e", 2), ("f", 1)], [("p", 2), ("q", 1)], [("r", 2), ("s", 0)], [("t", 3), ("u", 1)]]
PREDICATES = [each for level in LEVELS for each in level]
EXPRESSIONS = [
    "{} + {}",
    "{}-1 - {}",
    "{} * -1 * {}",
    "max({}, {})",
    "-({}) / (abs({}) + 1)",
    "truncate({}) // 2 + round({}) mod 3",
]
TESTS = ["{} < {}", "{} >= {}", "{} =:= {}", "{} =\\= {}", "{} == {}", "{} \\== {}", "{} \\= {}"]
TESTS += ["dif({}, {})", "({} + 1) * 2 =< {}", "{} @< {}", "{} @>= {}", "near({}, {})"]
TESTS += ["(integer({}) ; float({}))", "between(-1, 2, 1), \\+ apart({}, {})"]
# Each gives a new variable from an integer, which is not negative.
COUNTING = ["between(-1, {0}, {1})", "succ({0}, {1})", "succ({1}, {0})", "plus({1}, 2, {0})"]
COUNTING += ["twice({0}, {1})"]
HELPERS = """apart(X, Y) :- X \\= Y. near(X, Y) :- abs(X - Y) < 2, apart(X, Y). near(X, 3) :- f(X).
twice(X, Y) :- Y is 2 * X. caller :- f(X), twice(X, Y), near(X, Y).
"""


class _Writer:
    """A goal is a pair of texts: for SWI-Prolog, and with what it holds shuffled."""

    def __init__(self, seed):
        self.rng, self.names = random.Random(seed), (f"V{n}" for n in count())

    def term(self, bound):
        return self.rng.choice(bound * 4 + VALUES)

    def atom(self, level, bound):
        """It adds its new variables to `bound`."""
        name, arity = self.rng.choice([p for own in LEVELS[: level + 1] for p in own] + LEVELS[0])
        args = []
        for _ in range(arity):
            if self.rng.random() < (0.5 if bound else 0.9):
                bound.append(next(self.names))
                args.append(bound[-1])
            else:
                args.append(self.rng.choice([self.term(bound)] * 4 + ["_"]))
        return atom_text(name, args)

    def body(self, level, top, bound, depth):
        goals = [(text := self.atom(level, bound), text)]
        for _ in range(self.rng.choice([0, 1, 1, 2])):
            goals += self.goals(level, top, bound, depth)
        shuffled = self.rng.sample(goals, len(goals))
        return ", ".join(g[0] for g in goals), ", ".join(g[1] for g in shuffled)

    def goals(self, level, top, bound, depth):
        rng, ends = self.rng, (self.term(bound), self.term(bound))
        kind = rng.choice(
            ["atom", "test", "test", "is", "count", *["not", "or", "aggregate"] * (depth < 2)]
        )
        if kind == "or":
            own = (
                self.body(level, top, [*bound], depth + 1),
                self.body(level, top, [*bound], depth + 1),
            )
            return [tuple(f"({a} ; {b})" for a, b in zip(*own, strict=True))]
        if kind == "not":
            form = rng.choice(["\\+ ({})", "not(({}))"])
            return [tuple(map(form.format, self.body(top - 1, top, [*bound], depth + 1)))]
        if kind == "aggregate":
            inner = self.body(top - 1, top, local := [*bound], depth + 1)
            # Over nothing, SWI-Prolog gives the `max` of a bound term as that term.
            own = local[len(bound) :]
            what = rng.choice(["count", "sum({} + 1)", *["min({})", "max({})"] * bool(own)])
            what = what.format(rng.choice(own or VALUES))
            bound.append(result := next(self.names))
            texts = (  # Nor may its result be bound: SWI-Prolog would accept any.
                f"aggregate_all({what}, ({inner[0]}), F{result}), {result} = F{result}",
                f"aggregate_all({what}, ({inner[1]}), {result})",
            )
            return [texts, (text := f"abs({result}) < 9", text)]
        if kind == "count":
            bound += (names := [next(self.names), next(self.names)])
            start, goal = f"{names[0]} is abs(truncate({ends[0]})) mod 3", rng.choice(COUNTING)
            # Where a caller binds the result to a float, SWI-Prolog has an error and we fail.
            theirs = f"{goal.format(names[0], 'F' + names[1])}, {names[1]} = F{names[1]}"
            return [(start, start), (theirs, goal.format(*names))]
        if kind == "is":
            bound.append(result := next(self.names))
            texts = [
                f"{result} is {rng.choice(EXPRESSIONS).format(*ends)} + 0",
                f"abs({result}) < 5",
            ]
            texts.append(f"{result} * 2 =:= truncate({result} * 2)")  # So that recursion ends.
            return [(text, text) for text in texts]
        text = self.atom(level, bound) if kind == "atom" else rng.choice(TESTS).format(*ends)
        return [(text, text)]


def atom_text(name, args):
    return f"{name}({', '.join(args)})" if args else name


def random_program(seed):
    """For SWI-Prolog, and for us."""
    writer, clauses = _Writer(seed), []
    for name, arity in LEVELS[0] * 5:
        clauses.append((text := f"{atom_text(name, writer.rng.choices(VALUES, k=arity))}.", text))
    for level, own in list(enumerate(LEVELS))[1:]:
        for name, arity in own * 2:
            bodies = writer.body(level, level, bound := [], 0)
            head = atom_text(name, [writer.term(bound) for _ in range(arity)])
            clauses.append(tuple(f"{head} :- {body}." for body in bodies))
    start = f":- style_check(-singleton).\n{HELPERS}"
    return tuple(start + "\n".join(texts) for texts in zip(*clauses, strict=True))
