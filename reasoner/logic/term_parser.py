"""Reads terms and arithmetic expressions, and refuses the rest of Prolog by name."""

import math
import re
from typing import NoReturn

from reasoner.logic.arithmetic import FUNCTIONS
from reasoner.logic.builtins import META_CALLS
from reasoner.logic.names import unquote
from reasoner.logic.terms import (
    CHAIN,
    PRIORITIES,
    Builtin,
    Constant,
    Real,
    Term,
    Text,
    Var,
    priority_of,
)
from reasoner.logic.tokens import Token, Tokens

_WORD = re.compile(r" *\w")
_REFUSALS = dict.fromkeys(PRIORITIES, "arithmetic needs `is`, as in Y is X + 1") | {
    "-": "arithmetic needs `is`; a name with a hyphen stands in single quotes",
    "<=": "less or equal is written =<, and a rule head :- body",
    "=>": "greater or equal is written >=, and a rule head :- body",
    "!=": "!= is not Prolog; use \\=",
    "=-": "put a space between = and a negative number",
    ".": "a full stop needs a space after it; a name with a dot stands in single quotes",
    "[": "lists are not supported",
    "!": "the cut is not supported",
    "|": "a disjunction is written with ;",
    "->": "if-then-else is not supported; write (If, Then ; \\+ If, Else)",
    "*->": "if-then-else is not supported",
    "-->": "grammar rules are not supported",
    "{": "braces are not supported",
    ":": "a name with a colon stands in single quotes; if this is a module's name, leave it out",
    "?": "a variable starts with a capital letter: write X, not ?X",
    '"': "this quote is not closed on its line",
    "`": "lists of codes are not supported; put a name in single quotes",
    "'": "this quote is not closed on its line",
    "/*": "this comment is never closed",
    "?-": "a query cannot stand in a program",
}


class TermParser:
    def __init__(self, tokens: Tokens, numerals_as_names: bool) -> None:
        self._tokens = tokens
        self._numerals_as_names = numerals_as_names
        self._anonymous = 0

    def _expression(self, highest: int = 500) -> Term | Builtin:
        """With operators up to that priority."""
        left = self._operand()
        while 0 < (priority := PRIORITIES.get(name := self._operator(), 0)) <= highest:
            self._tokens.seek(self._tokens.current.start + len(name))
            right = self._expression(priority - (priority > 200))
            if isinstance(left, Builtin) and priority_of(left) == priority > 200:
                earlier = left.parts if left.predicate == CHAIN else (left,)
                left = Builtin.of(CHAIN, *earlier, Builtin.of(name, right))
            else:
                left = Builtin.of(name, left, right)
        return left

    def _operator(self) -> str:
        """In `X-1`, the sign is one."""
        kind, text, _ = self._tokens.current
        return text[0] if kind == "number" else text

    def _operand(self) -> Term | Builtin:
        token = self._tokens.current
        if token.kind == "number":
            return self._number(self._tokens.take())
        if self._tokens.skip("("):
            inner = self._expression()
            self._expect(")")
            return inner
        if token.text in ("-", "+"):
            self._tokens.take()
            is_call = self._opens_arguments(token)
            return Builtin.of(token.text, self._operand() if is_call else self._expression(200))
        term, parts = self._simple_term(), []
        if token.kind != "name":
            return term
        if self._opens_arguments(token):
            self._tokens.take()
            parts.append(self._expression())
            while self._tokens.skip(","):
                parts.append(self._expression())
            self._expect(")")
        if (token.text, len(parts)) in FUNCTIONS:
            return Builtin.of(token.text, *parts)
        if parts:
            self._tokens.fail(token, f"{token.text}/{len(parts)} is not a function of arithmetic")
        return term

    def _opens_arguments(self, name: Token) -> bool:
        return self._tokens.text.startswith("(", name.start + len(name.text))

    def _arguments(self, predicate: Token) -> tuple[Term, ...]:
        self._tokens.take()
        args = [self._term(predicate)]
        while self._tokens.skip(","):
            args.append(self._term(predicate))
        self._expect(")")
        return tuple(args)

    def _term(self, predicate: Token | None = None) -> Term:
        token = self._tokens.current
        term = self._simple_term()
        if self._opens_arguments(token):
            if predicate is not None and predicate.text in META_CALLS:
                self._tokens.fail(predicate, f"Prolog's built-in {predicate.text} is not supported")
            self._tokens.fail(token, _aggregate_hint(token) or "function symbols are not supported")
        if self._tokens.current.text == "<" and (hint := _aggregate_hint(token)):
            self._tokens.fail(token, hint)
        return term

    def _simple_term(self) -> Term:
        token = self._tokens.current
        if token.kind == "number":
            self._tokens.take()
            return token.text if self._numerals_as_names else self._number(token)
        if token.kind == "string":
            return Text(self._unquoted())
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
        return self._tokens.take().text if token.kind == "name" else self._unquoted()

    def _unquoted(self) -> str:
        token = self._tokens.take()
        try:
            return unquote(token.text)
        except ValueError as error:
            self._tokens.fail(token, str(error))

    def _expect(self, text: str) -> None:
        if not self._tokens.skip(text):
            self._refuse("a comma" if text == "," else f"a comma or {text}")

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
        if expected == "a predicate" and text.startswith(("//", ".")):
            cause = (
                "a comment starts with %"
                if text[0] == "/"
                else "Soufflé's declarations are not needed"
            )
        if text.endswith("?") and _WORD.match(self._tokens.text, token.start + len(text)):
            cause = _REFUSALS["?"]
        if text == "!" and _WORD.match(self._tokens.text, token.start + 1):
            cause = "a negation is written \\+ p(X), not !p(X)"
        self._tokens.fail(token, cause or f"expected {expected}, found {found}")


def _aggregate_hint(name: Token) -> str | None:
    """For `sum(C)` or `sum<C>` as an argument, as other Datalogs have them in a head."""
    if (kind := name.text.lower()) not in ("count", "sum", "min", "max"):
        return None
    what = kind if kind == "count" else f"{kind}(C)"
    return (
        "function symbols are not supported; an aggregate is a goal of the body, as in"
        f" p(X, N) :- q(X, _), aggregate_all({what}, q(X, C), N)"
    )
