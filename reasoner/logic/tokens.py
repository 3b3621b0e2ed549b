"""Prolog text as a stream of tokens."""

import re
import unicodedata
from typing import NamedTuple, NoReturn

from reasoner.errors import InputError

# Atomic groups, since before Python 3.11.5 a group with `*+` keeps a part that failed to match.
LAYOUT = r"(?>(?:[\s\ufeff]++|\A[#]![^\n]*+|%[^\n]*+|/\*(?s:.*?)\*/)*)"

_TOKEN = re.compile(
    LAYOUT
    + r"""(?:
      (?P<number>-?(?:0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+|0'[^\\'\s]
                     |[0-9]+(?:\.[0-9]+)?[eE][+-]?[0-9]+|[0-9]+\.[0-9]+|[0-9]+(?:_[0-9]+)*))
    | (?P<word>[^\W\d])
    | (?P<quoted>'(?>(?:[^'\\\n]|''|\\x[0-9a-fA-F]+\\?|\\[0-7]+\\?|\\(?s:.))*)')
    | (?P<string>"(?>(?:[^"\\\n]|""|\\x[0-9a-fA-F]+\\?|\\[0-7]+\\?|\\(?s:.))*)")
    | (?P<stop>\.(?=\s|%|/\*|\Z))
    | (?P<symbol>(?:(?!/\*)[-+*/\\^<>=~:.?@\#&$])+)
    | (?P<end>\Z)
    | (?P<mark>/\*|.)
    )""",
    re.VERBOSE,
)
_WORD = re.compile(r"\w*")


class Token(NamedTuple):
    kind: str  # number, name, variable, quoted, string, stop, symbol, end or mark
    text: str
    start: int


class Tokens:
    """A cursor over a text. `current` is the next token to be taken."""

    def __init__(self, text: str, source: str, first_line: int = 1) -> None:
        self.text = re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))
        self.source = source
        self._first_line = first_line
        self._counted = 0, first_line  # a position, and its line
        self.seek(0)

    def seek(self, position: int) -> None:
        match = _TOKEN.match(self.text, position)
        assert match is not None  # Any character is at least a mark.
        kind = str(match.lastgroup)
        start, end = match.span(kind)
        if kind == "word":
            end = self._end_of_word(start)
            kind = "variable" if self.text[start] == "_" or self.text[start].isupper() else "name"
        self.current = Token(kind, self.text[start:end], start)

    def take(self) -> Token:
        token = self.current
        self.seek(token.start + len(token.text))
        return token

    def skip(self, text: str) -> bool:
        """Takes the next token if it is `text`."""
        found = self.current.text == text
        if found:
            self.take()
        return found

    def place(self, token: Token) -> str:
        """Quick if places are asked for in the order of the text."""
        position, line = self._counted if self._counted[0] <= token.start else (0, self._first_line)
        line += self.text.count("\n", position, token.start)
        self._counted = token.start, line
        column = token.start - self.text.rfind("\n", 0, token.start)
        return f"{self.source}:{line}:{column}"

    def fail(self, token: Token, cause: str) -> NoReturn:
        raise InputError(f"{self.place(token)}: {cause}")

    def _end_of_word(self, position: int) -> int:
        # `\w` leaves out combining marks, without which many scripts cannot be written.
        while match := _WORD.match(self.text, position):
            position = match.end()
            if position == len(self.text) or unicodedata.category(self.text[position])[0] != "M":
                break
            position += 1
        return position
