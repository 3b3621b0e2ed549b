"""Reads directives: declarations, the modes of tables, and modules."""

import re
from collections.abc import Callable

from reasoner.logic.goals import Signature, spell
from reasoner.logic.order import Optimum
from reasoner.logic.term_parser import TermParser
from reasoner.logic.tokens import Token, Tokens

NUMERALS = "numerals_are_numbers"  # the directive by which a graph's program is written out

_DECLARATIONS = ("dynamic", "discontiguous", "table")
_HARMLESS = ("encoding", "use_module", "style_check")  # are passed over
_KEYS = ("index", "+")  # beside a variable, the modes of an argument that tells answers apart


class Directives:
    def __init__(self, numerals: bool) -> None:
        self.declared: set[Signature] = set()
        self.optima: dict[Signature, tuple[Optimum, Token]] = {}
        self.exports: set[Signature] | None = None  # of a module
        self.numerals = numerals  # whether a name such as '42' is a number in arithmetic
        self.checks_singletons = True


class DirectiveParser(TermParser):
    def __init__(self, tokens: Tokens, numerals_as_names: bool) -> None:
        super().__init__(tokens, numerals_as_names)
        self._directives = Directives(numerals=numerals_as_names)

    def _directive(self) -> None:
        word, found = self._tokens.take(), self._directives
        if word.text in (*_HARMLESS, NUMERALS):
            text = ""
            while self._tokens.current.kind not in ("stop", "end"):
                text += self._tokens.take().text
            found.checks_singletons &= "-singleton" not in text
            found.numerals |= word.text == NUMERALS
        elif word.text in _DECLARATIONS:
            found.declared |= self._listed(
                self._tabled if word.text == "table" else self._indicator
            )
        elif word.text == "module" and self._tokens.skip("("):
            self._name("the module's name")
            self._expect(",")
            found.exports = self._listed(self._indicator)
            self._expect(")")
        else:
            names = ", ".join((*_DECLARATIONS, "module", *_HARMLESS))
            self._tokens.fail(word, f"the only directives supported are {names}")

    def _listed(self, read: Callable[[], Signature]) -> set[Signature]:
        closers = [closer for opener, closer in ("()", "[]") if self._tokens.skip(opener)]
        found = set() if self._tokens.current.text == "]" else {read()}
        while self._tokens.skip(","):
            found.add(read())
        for closer in reversed(closers):
            self._expect(closer)
        return found

    def _indicator(self) -> Signature:
        name = self._name("name/arity")
        if not (self._tokens.skip("/") and re.fullmatch("[0-9]{1,9}", self._tokens.current.text)):
            self._tokens.fail(self._tokens.current, "a directive lists predicates as name/arity")
        return name, int(self._tokens.take().text)

    def _tabled(self) -> Signature:
        if not self._opens_arguments(start := self._tokens.current):
            return self._indicator()
        name, _, modes = self._name("name/arity"), self._tokens.take(), [self._mode()]
        while self._tokens.skip(","):
            modes.append(self._mode())
        self._expect(")")
        signature, known = (name, len(modes)), self._directives.optima
        for optimum in (Optimum(mode, at) for at, mode in enumerate(modes, 1) if mode):
            if known.setdefault(signature, (optimum, start))[0] != optimum:
                self._tokens.fail(start, f"{spell(signature)} can have only one min or max")
        return signature

    def _mode(self) -> str | None:
        token = self._tokens.take()
        if token.kind == "variable" or token.text in _KEYS:
            return None
        if token.text not in ("min", "max"):
            self._tokens.fail(token, "the modes supported in a table are _, min and max")
        return token.text
