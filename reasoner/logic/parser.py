"""Reads Datalog clauses and queries in Prolog syntax."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from reasoner.errors import InputError
from reasoner.logic.arithmetic import AGGREGATES, FUNCTIONS
from reasoner.logic.directives import DirectiveParser, Directives
from reasoner.logic.goals import Signature, inner_goals, visible
from reasoner.logic.terms import (
    AGGREGATE,
    AND,
    COMPARISONS,
    DIFFERENT,
    EQUAL,
    IDENTITIES,
    IS,
    NOT,
    OR,
    ORDERS,
    PRIORITIES,
    Atom,
    Builtin,
    Clause,
    Var,
    format_term,
    terms_of,
)
from reasoner.logic.tokens import LAYOUT, Token, Tokens

T = TypeVar("T")

_RESERVED = {
    ("true", 0),
    ("fail", 0),
    ("false", 0),
    ("end_of_file", 0),
    (":-", 1),
    (":-", 2),
    (",", 2),
}
_IN_EXPRESSIONS = {*COMPARISONS, *PRIORITIES}
_OF_TERMS = (EQUAL, DIFFERENT, *IDENTITIES[:2], *ORDERS)
_HYPHENATED = re.compile(r"\w+(?:-\w+)+(?=\()")
_TEMPLATE = re.compile(r"[A-Z_]\w*\s*,")
_FUNCTIONS = {name for name, _ in FUNCTIONS}

# Most of a large program is facts over plain names, which one pattern reads whole.
_NAME = r"[a-z][A-Za-z0-9_]*+"
_PLAIN = rf"(?:{_NAME}|'[^'\\\n]*+')"
_PLAIN_FACT = re.compile(rf"{LAYOUT}({_NAME})\(({_PLAIN})(?:, ?({_PLAIN}))?\)\.(?=\s)")
# Most learned rules are as simple.
_PLAIN_ATOM = rf"({_PLAIN})\(({_PLAIN}|[A-Z]), ({_PLAIN}|[A-Z])\)"
_PLAIN_RULE = re.compile(rf"{_PLAIN_ATOM} :- {_PLAIN_ATOM}\.")


class Source:
    """What a program's text holds."""

    def __init__(self, tokens: Tokens, directives: Directives) -> None:
        self.tokens, self.directives = tokens, directives
        self.clauses: list[Clause] = []
        self.calls: dict[Signature, Token] = {}  # each first call in a body
        self.starts: dict[int, Token] = {}  # by clause, except for plain facts
        self.plain: dict[int, int] = {}  # where each run of plain facts starts
        self.singletons: list[tuple[Token, Var]] = []  # with their clause's start

    def places(self) -> Iterator[str]:
        """Of each clause."""
        position = 0
        for index in range(len(self.clauses)):
            if not (start := self.starts.get(index)):
                match = _PLAIN_FACT.match(self.tokens.text, self.plain.get(index, position))
                assert match is not None
                start, position = Token("name", match[1], match.start(1)), match.end()
            yield self.tokens.place(start)

    def rename(self, new: Callable[[Signature, str], Signature]) -> None:
        """Its predicates, wherever they stand outside `clauses`. `new` also gets a place."""
        self.calls = {new(s, self.tokens.place(token)): token for s, token in self.calls.items()}
        own, name = self.directives, self.tokens.source
        own.declared = {new(signature, name) for signature in own.declared}
        own.optima = {new(signature, name): each for signature, each in own.optima.items()}
        own.exports = own.exports and {new(signature, name) for signature in own.exports}


def parse_source(text: str, source: str, numerals_as_names: bool = False) -> Source:
    parser = _Parser(Tokens(text, source), numerals_as_names)
    return parser.within_depth(parser.program)


def parse_clauses(
    text: str, source: str = "<text>", *, numerals_as_names: bool = False
) -> list[Clause]:
    """The clauses of a program, in order.

    Args:
        source: What to call the text in messages.
        numerals_as_names: Read `007` as the name `'007'`, as a graph's entities need.

    Raises:
        InputError: With line, column and cause, for anything outside the language.
    """
    return parse_source(text, source, numerals_as_names).clauses


def parse_clause(text: str, source: str) -> Clause:
    """The one clause of a short text."""
    if match := _PLAIN_RULE.fullmatch(text):
        terms: list[Any] = [Var(t) if t[0].isupper() else t.strip("'") for t in match.groups()]
        head, body = (Atom(terms[at], (terms[at + 1], terms[at + 2])) for at in (0, 3))
        return Clause(head, (body,))
    clauses = parse_clauses(text, source)
    if len(clauses) != 1:
        raise InputError(f"{source}: expected one clause")
    return clauses[0]


def parse_query(
    text: str, source: str = "<query>", *, line: int = 1, numerals_as_names: bool = False
) -> tuple[Atom, ...]:
    """The goals of a conjunctive query. A leading `?-` and the full stop are optional."""
    parser = _Parser(Tokens(text, source, line), numerals_as_names)
    return parser.within_depth(parser.query)


def split_queries(text: str, source: str) -> Iterator[tuple[int, str]]:
    """The number and the text of each line that holds a query. Comments may span lines."""
    tokens, number, counted = Tokens(text + "\n", source), 1, 0
    while tokens.current.kind != "end":
        start = tokens.current.start
        end = tokens.text.index("\n", start)
        number, counted = number + tokens.text.count("\n", counted, start), start
        indent = start - tokens.text.rfind("\n", 0, start) - 1
        yield number, " " * indent + tokens.text[start:end]
        tokens.seek(end)


class _Parser(DirectiveParser):
    def __init__(self, tokens: Tokens, numerals_as_names: bool) -> None:
        super().__init__(tokens, numerals_as_names)
        self._source = Source(tokens, self._directives)

    def within_depth(self, read: Callable[[], T]) -> T:
        try:
            return read()
        except RecursionError:
            self._tokens.fail(self._tokens.current, "the brackets are nested too deeply")

    def program(self) -> Source:
        while self._plain_facts().kind != "end":
            self._anonymous = 0
            if self._tokens.skip(":-"):
                self._directive()
            else:
                self._source.starts[len(self._source.clauses)] = self._tokens.current
                self._source.clauses.append(self._clause())
            if self._tokens.current.kind != "stop":
                self._refuse("a comma or a full stop")
            self._tokens.take()
        return self._source

    def query(self) -> tuple[Atom, ...]:
        self._tokens.skip("?-")
        goals = self._body()
        self._tokens.skip(".")
        if self._tokens.current.kind != "end":
            self._refuse("a comma or the end of the query")
        return goals

    def _plain_facts(self) -> Token:
        text, position = self._tokens.text, self._tokens.current.start
        add, new = self._source.clauses.append, tuple.__new__  # twice as fast as a constructor
        self._source.plain[len(self._source.clauses)] = position
        while match := _PLAIN_FACT.match(text, position):
            name, first, second = match.groups()
            args = (first.strip("'"), second.strip("'")) if second else (first.strip("'"),)
            add(new(Clause, (new(Atom, (name, args)), ())))
            position = match.end()
        self._tokens.seek(position)
        return self._tokens.current

    def _clause(self) -> Clause:
        start = self._tokens.current
        head = self._simple_goal()
        is_reserved = (head.predicate, len(head.args)) in _RESERVED
        if head.is_comparison or isinstance(head, Builtin) or is_reserved:
            self._tokens.fail(start, f"{head.predicate} is built in and cannot be defined")
        clause = Clause(head, self._body() if self._tokens.skip(":-") else ())
        if self._directives.checks_singletons and (clause.body or Var in map(type, head.args)):
            self._source.singletons += ((start, each) for each in _singletons(clause))
        return clause

    def _body(self, is_argument: bool = False) -> tuple[Atom, ...]:
        """In an argument, a comma ends it."""
        branch = self._goals if is_argument else self._conjunction
        branches = [branch()]
        while self._tokens.skip(OR):
            branches.append(branch())
        if len(branches) == 1:
            return branches[0]
        return (Builtin.of(OR, *(Builtin.of(AND, *branch) for branch in branches)),)

    def _conjunction(self) -> tuple[Atom, ...]:
        goals = list(self._goals())
        while self._tokens.skip(AND):
            goals += self._goals()
        return tuple(goals)

    def _goals(self) -> tuple[Atom, ...]:
        """One goal; or those in a pair of brackets."""
        start = self._tokens.current
        if self._tokens.skip(NOT):
            return (_negation(self._goals()),)
        if start.text == "(" and self._after_brackets(start.start) not in _IN_EXPRESSIONS:
            self._tokens.take()
            goals = self._body()
            self._expect(")")
            return goals
        if start.text in ("not", "forall", AGGREGATE) and self._holds_a_goal(start):
            return (self._meta_call(),)
        if (goal := self._simple_goal()) == Atom("true"):
            return ()
        if not isinstance(goal, Builtin):
            self._source.calls.setdefault((goal.predicate, len(goal.args)), start)
        return (goal,)

    def _holds_a_goal(self, name: Token) -> bool:
        """With plain terms only, it may be a predicate of the program's own."""
        if not self._opens_arguments(name):
            return False
        anonymous = self._anonymous
        try:
            self._arguments(self._tokens.take())
        except InputError:
            return True
        finally:
            self._tokens.seek(name.start)
            self._anonymous = anonymous
        return False

    def _meta_call(self) -> Builtin:
        name, _ = self._tokens.take().text, self._tokens.take()
        if name == "not":
            goal = _negation(self._body(is_argument=True))
        elif name == "forall":
            condition = self._body(is_argument=True)
            self._expect(",")
            goal = _negation((*condition, _negation(self._body(is_argument=True))))
        else:
            kind = self._aggregation()
            self._expect(",")
            if _TEMPLATE.match(self._tokens.text, self._tokens.current.start):
                self._tokens.fail(
                    self._tokens.current,
                    "aggregate_all/4 is not supported; aggregate over a predicate of the values",
                )
            inner = self._body(is_argument=True)
            self._expect(",")
            goal = Builtin.of(AGGREGATE, kind, Builtin.of(AND, *inner), self._term())
        if not self._tokens.skip(")"):
            self._refuse(f"the ) of {name}; several goals need brackets of their own")
        return goal

    def _aggregation(self) -> Builtin:
        name, parts = self._tokens.take(), []
        if self._tokens.skip("("):
            parts.append(self._expression())
        if (name.text, len(parts)) not in AGGREGATES or (parts and not self._tokens.skip(")")):
            self._tokens.fail(name, "the aggregates supported are count, sum(X), min(X) and max(X)")
        return Builtin.of(name.text, *parts)

    def _simple_goal(self) -> Atom:
        start = self._tokens.current
        is_function = start.text in _FUNCTIONS and self._opens_arguments(start)
        if start.text in ("(", "-") or (
            is_function and self._after_brackets(start.start + len(start.text)) in _IN_EXPRESSIONS
        ):
            return self._arithmetic(start)
        if start.kind not in ("name", "quoted", "variable", "number", "string"):
            self._refuse("a predicate")
        left, named = self._simple_term(), start.kind in ("name", "quoted")
        if named and self._opens_arguments(start):
            atom = Atom(str(left), self._arguments(start))
            if self._tokens.current.text in _OF_TERMS:
                self._tokens.fail(start, "function symbols are not supported")
            return atom
        if (name := self._operator()) in _OF_TERMS:
            self._tokens.take()
            return (Atom if name in (EQUAL, DIFFERENT) else Builtin)(name, (left, self._term()))
        if name == IS:
            self._tokens.take()
            if self._numerals_as_names and start.kind == "number":  # As a result is spelled.
                left = format_term(self._number(start))
            return Builtin.of(IS, left, self._expression())
        if name in _IN_EXPRESSIONS:
            word = _HYPHENATED.match(self._tokens.text, start.start)
            if word and self._after_brackets(word.end()) not in _IN_EXPRESSIONS:
                self._tokens.fail(
                    start, f"a name with a hyphen stands in single quotes: write '{word[0]}'(...)"
                )
            return self._arithmetic(start)
        if start.text == "not" and self._tokens.current.kind == "name":
            self._tokens.fail(start, "a negation is written \\+ p(X), or not(p(X))")
        if not named and (self._tokens.current.kind == "symbol" or name == "!"):
            self._refuse("a comparison")
        if not named:
            self._tokens.fail(
                start,
                f"{start.text} is a {start.kind}, not a predicate; a predicate's name starts with"
                " a lower-case letter or stands in single quotes",
            )
        if self._tokens.current.text == "(":
            self._tokens.fail(self._tokens.current, "no space may stand between a name and its (")
        return Atom(str(left))

    def _arithmetic(self, start: Token) -> Builtin:
        self._tokens.seek(start.start)
        left = self._expression()
        if self._tokens.current.text not in COMPARISONS:
            self._refuse("one of < > =< >= =:= =\\= after an expression")
        return Builtin.of(self._tokens.take().text, left, self._expression())

    def _after_brackets(self, position: int) -> str:
        """The operator that follows the brackets which open there."""
        back, depth = self._tokens.current.start, 0
        self._tokens.seek(position)
        while self._tokens.current.kind not in ("stop", "end"):
            text = self._tokens.take().text
            if not (depth := depth + (text == "(") - (text == ")")):
                break
        found = self._operator()
        self._tokens.seek(back)
        return found


def _negation(goals: tuple[Atom, ...]) -> Builtin:
    return Builtin.of(NOT, Builtin.of(AND, *goals))


def _singletons(clause: Clause) -> list[Var]:
    """Also one that is local to each of two negations, and so is two variables."""
    counts = [Counter(terms_of([clause.head, *clause.body]))]
    shared = {*clause.head.args, *visible(clause.body)}
    for goal in filter(inner_goals, clause.body):
        counts.append(Counter(term for term in terms_of([goal]) if term not in shared))
    once = dict.fromkeys(term for each in counts for term, times in each.items() if times == 1)
    return [term for term in once if isinstance(term, Var) and not term.name.startswith("_")]
