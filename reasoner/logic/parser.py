"""Reads function-free Horn clauses in Prolog syntax, and refuses the rest of Prolog by name."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

from reasoner.errors import InputError
from reasoner.logic.builtins import META_CALLS
from reasoner.logic.names import unquote
from reasoner.logic.terms import DIFFERENT, EQUAL, Atom, Clause, Constant, Real, Term, Var
from reasoner.logic.tokens import LAYOUT, Token, Tokens

Signature = tuple[str, int]  # a predicate's name and arity

_RESERVED = {
    ("true", 0),
    ("fail", 0),
    ("false", 0),
    ("end_of_file", 0),
    (":-", 1),
    (":-", 2),
    (",", 2),
}
_DIRECTIVES = ("dynamic", "discontiguous", "table")
_HARMLESS = ("encoding", "use_module", "style_check")  # are passed over
_ARITHMETIC = "is mod rem div + * / // ** ^ < > =< >= =:= =\\= >> <<".split()
_REFUSALS = dict.fromkeys(_ARITHMETIC, "arithmetic is not supported") | {
    "-": "arithmetic is not supported; a name with a hyphen stands in single quotes",
    "<=": "arithmetic is not supported, and a rule is written head :- body",
    "!=": "!= is not Prolog; use \\=",
    "=-": "put a space between = and a negative number",
    ".": "a full stop needs a space after it; a name with a dot stands in single quotes",
    "[": "lists are not supported",
    "!": "the cut is not supported",
    "\\+": "negation is not supported",
    ";": "disjunction is not supported; write a clause for each case",
    "|": "disjunction is not supported; write a clause for each case",
    "->": "if-then-else is not supported",
    "*->": "if-then-else is not supported",
    "-->": "grammar rules are not supported",
    "{": "braces are not supported",
    ":": "modules are not supported",
    "==": "== is not supported; use =",
    "\\==": "\\== is not supported; use \\=",
    '"': "strings are not supported; put a name in single quotes",
    "`": "strings are not supported; put a name in single quotes",
    "'": "this quote is not closed on its line",
    "/*": "this comment is never closed",
    "?-": "a query cannot stand in a program",
}

# Most of a large program is facts over plain names, which one pattern reads whole.
_NAME = r"[a-z][A-Za-z0-9_]*+"
_PLAIN = rf"(?:{_NAME}|'[^'\\\n]*+')"
_PLAIN_FACT = re.compile(rf"{LAYOUT}({_NAME})\(({_PLAIN})(?:, ?({_PLAIN}))?\)\.(?=\s)")
# Most learned rules are as simple.
_PLAIN_ATOM = rf"({_PLAIN})\(({_PLAIN}|[A-Z]), ({_PLAIN}|[A-Z])\)"
_PLAIN_RULE = re.compile(rf"{_PLAIN_ATOM} :- {_PLAIN_ATOM}\.")


@dataclass
class Source:
    """What a program's text holds."""

    tokens: Tokens
    clauses: list[Clause] = field(default_factory=list)
    declared: set[Signature] = field(default_factory=set)
    calls: dict[Signature, Token] = field(default_factory=dict)  # each first call in a body
    starts: dict[int, Token] = field(default_factory=dict)  # by clause, except for plain facts


def parse_source(text: str, source: str, numerals_as_names: bool = False) -> Source:
    return _Parser(Tokens(text, source), numerals_as_names).program()


def parse_clauses(
    text: str, source: str = "<text>", *, numerals_as_names: bool = False
) -> list[Clause]:
    """The clauses of a program, in order.

    Args:
        source: What to call the text in messages.
        numerals_as_names: Read `007` as the name `'007'`, as a graph's entities need.

    Raises:
        InputError: With line, column and cause, for anything that is not a Horn clause.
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
    return _Parser(Tokens(text, source, line), numerals_as_names).query()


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


class _Parser:
    def __init__(self, tokens: Tokens, numerals_as_names: bool) -> None:
        self._tokens = tokens
        self._numerals_as_names = numerals_as_names
        self._source = Source(tokens)
        self._anonymous = 0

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
        goals = self._body(bound=set())
        self._tokens.skip(".")
        if self._tokens.current.kind != "end":
            self._refuse("a comma or the end of the query")
        return goals

    def _plain_facts(self) -> Token:
        text, position = self._tokens.text, self._tokens.current.start
        add, new = self._source.clauses.append, tuple.__new__  # twice as fast as a constructor
        while match := _PLAIN_FACT.match(text, position):
            name, first, second = match.groups()
            args = (first.strip("'"), second.strip("'")) if second else (first.strip("'"),)
            add(new(Clause, (new(Atom, (name, args)), ())))
            position = match.end()
        self._tokens.seek(position)
        return self._tokens.current

    def _directive(self) -> None:
        word = self._tokens.take()
        if word.text in _HARMLESS:
            while self._tokens.current.kind not in ("stop", "end"):
                self._tokens.take()
            return
        if word.text not in _DIRECTIVES:
            names = ", ".join(_DIRECTIVES + _HARMLESS)
            self._tokens.fail(word, f"the only directives supported are {names}")
        closers = []
        for opener, closer in ("()", "[]"):
            if self._tokens.skip(opener):
                closers.append(closer)
        self._declaration()
        while self._tokens.skip(","):
            self._declaration()
        for closer in reversed(closers):
            self._expect(closer)

    def _declaration(self) -> None:
        name = self._name("name/arity")
        if not (self._tokens.skip("/") and re.fullmatch("[0-9]{1,9}", self._tokens.current.text)):
            self._tokens.fail(self._tokens.current, "a directive lists predicates as name/arity")
        self._source.declared.add((name, int(self._tokens.take().text)))

    def _clause(self) -> Clause:
        start = self._tokens.current
        head = self._goal()
        if head.is_comparison or (head.predicate, len(head.args)) in _RESERVED:
            self._tokens.fail(start, f"{head.predicate} is built in and cannot be defined")
        return Clause(head, self._body(bound=set()) if self._tokens.skip(":-") else ())

    def _body(self, bound: set[Term]) -> tuple[Atom, ...]:
        goals: list[Atom] = []
        depth = 0
        while True:
            while self._tokens.skip("("):
                depth += 1
            start, goal = self._tokens.current, self._goal()
            if goal.is_comparison and goal.predicate == DIFFERENT:
                self._check_bound(start, goal, bound)
            bound.update(goal.args)
            if goal != Atom("true"):
                self._source.calls.setdefault((goal.predicate, len(goal.args)), start)
                goals.append(goal)
            while depth and self._tokens.skip(")"):
                depth -= 1
            if not self._tokens.skip(","):
                if depth:
                    self._refuse("a comma or )")
                return tuple(goals)

    def _check_bound(self, start: Token, goal: Atom, bound: set[Term]) -> None:
        for term in goal.args:
            if isinstance(term, Var) and term not in bound:
                self._tokens.fail(
                    start,
                    f"\\= needs {term.name} to be bound by an earlier goal; move it after one",
                )

    def _goal(self) -> Atom:
        start = self._tokens.current
        if start.kind not in ("name", "quoted", "variable", "number"):
            self._refuse("a predicate")
        left = self._simple_term()
        named = start.kind in ("name", "quoted")
        if named and self._opens_arguments(start):
            atom = Atom(str(left), self._arguments(start))
            if self._tokens.current.text in (EQUAL, DIFFERENT):
                self._tokens.fail(start, "function symbols are not supported")
            return atom
        if self._tokens.current.text in (EQUAL, DIFFERENT):
            return Atom(self._tokens.take().text, (left, self._term()))
        following = self._tokens.current
        refused = following.kind != "stop" and following.text in _REFUSALS
        if refused or (not named and following.kind == "symbol"):
            self._refuse("= or \\=")
        if start.text == "not" and self._tokens.current.kind == "name":
            self._tokens.fail(start, _REFUSALS["\\+"])
        if not named:
            self._tokens.fail(
                start,
                f"{start.text} is a {start.kind}, not a predicate; a predicate's name starts with"
                " a lower-case letter or stands in single quotes",
            )
        if self._tokens.current.text == "(":
            self._tokens.fail(self._tokens.current, "no space may stand between a name and its (")
        return Atom(str(left))

    def _opens_arguments(self, name: Token) -> bool:
        return self._tokens.text.startswith("(", name.start + len(name.text))

    def _arguments(self, predicate: Token) -> tuple[Term, ...]:
        self._tokens.take()
        if predicate.text == "not" and self._tokens.current.text == "(":
            self._tokens.fail(predicate, _REFUSALS["\\+"])
        args = [self._term(predicate)]
        while self._tokens.skip(","):
            args.append(self._term(predicate))
        self._expect(")")
        return tuple(args)

    def _term(self, predicate: Token | None = None) -> Term:
        token = self._tokens.current
        term = self._simple_term()
        if self._opens_arguments(token):
            if predicate is not None and predicate.text in ("not", "forall"):
                self._tokens.fail(predicate, _REFUSALS["\\+"])
            if predicate is not None and predicate.text in META_CALLS:
                self._tokens.fail(predicate, f"Prolog's built-in {predicate.text} is not supported")
            self._tokens.fail(token, "function symbols are not supported")
        return term

    def _simple_term(self) -> Term:
        token = self._tokens.current
        if token.kind == "number":
            self._tokens.take()
            return token.text if self._numerals_as_names else self._number(token)
        if token.kind != "variable":
            return self._name("a name, a number or a variable")
        self._tokens.take()
        if token.text != "_":
            return Var(token.text)
        self._anonymous += 1
        return Var("_", self._anonymous)

    def _number(self, token: Token) -> Constant:
        sign, digits = -1 if token.text[0] == "-" else 1, token.text.removeprefix("-")
        if digits.startswith("0'"):
            return sign * ord(digits[2])
        if len(digits) > 1000:
            self._tokens.fail(token, "a number may have at most 1,000 digits")
        if digits.startswith(("0x", "0o", "0b")):
            return sign * int(digits, 0)
        if digits.replace("_", "").isdecimal():
            return sign * int(digits)
        value = float(token.text)
        if value == 0 and sign < 0:
            self._tokens.fail(token, "a negative zero is not supported; write 0.0")
        if math.isinf(value):
            self._tokens.fail(token, f"the number {token.text} is out of range")
        return Real(value)

    def _name(self, expected: str) -> str:
        token = self._tokens.current
        if token.kind not in ("name", "quoted"):
            self._refuse(expected)
        self._tokens.take()
        try:
            return token.text if token.kind == "name" else unquote(token.text)
        except ValueError as error:
            self._tokens.fail(token, str(error))

    def _expect(self, text: str) -> None:
        if not self._tokens.skip(text):
            self._refuse(f"a comma or {text}")

    def _refuse(self, expected: str) -> NoReturn:
        token = self._tokens.current
        text = token.text
        if token.kind == "number" and text.startswith("-"):
            text = "-"
        elif self._tokens.text.startswith("!=", token.start):
            text = "!="
        shown = f"`{text}`" if text.isprintable() else f"the character U+{ord(text[0]):04X}"
        found = "the end of the text" if token.kind == "end" else shown
        cause = None if token.kind == "stop" else _REFUSALS.get(text)
        self._tokens.fail(token, cause or f"expected {expected}, found {found}")
