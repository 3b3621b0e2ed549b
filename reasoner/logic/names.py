"""How a name is spelled in Prolog: when it needs quotes, and the escapes inside them."""

import re
from functools import partial

# Bare, these would be read as operators. Quoted, they are plain names.
OPERATOR_WORDS = frozenset(
    "as discontiguous div dynamic initialization is meta_predicate mod module_transparent"
    " multifile public rdiv rem table thread_initialization thread_local tnot volatile xor".split()
)

_BARE = re.compile(r"[a-z][A-Za-z0-9_]*")
_ESCAPE = re.compile(
    r"''|\"\"|\\(?:x([0-9a-fA-F]+)\\?|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|([0-7]+)\\?|(\n[ \t]|.))",
    re.DOTALL,
)
_MEANINGS = dict(zip("abfnrtves\\'\"`", "\a\b\f\n\r\t\v\x1b \\'\"`", strict=True)) | {"\n": ""}
_SPELLINGS = {"\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def quote(name: str, mark: str = "'") -> str:
    """The name as a Prolog atom; or with `"`, as a string."""
    if _BARE.fullmatch(name) and name not in OPERATOR_WORDS and mark == "'":
        return name
    if not name.isprintable() or "\\" in name:
        spelt = (_SPELLINGS.get(c) or (c if c.isprintable() else f"\\x{ord(c):x}\\") for c in name)
        name = "".join(spelt)
    return mark + name.replace(mark, f"\\{mark}") + mark


def unquote(token: str) -> str:
    """What a quoted atom or a string spells. Raises ValueError for an unknown escape."""
    return _ESCAPE.sub(partial(_unescape, token[0]), token[1:-1])


def _unescape(mark: str, match: re.Match[str]) -> str:
    if match.lastindex is None:
        return match[0].replace(2 * mark, mark)
    text = match[match.lastindex]
    if match.lastindex == 5:
        if len(text) > 1:
            raise ValueError("Prologs disagree about blanks after a continued line; remove them")
        if text not in _MEANINGS:
            raise ValueError(f"unknown escape {match[0]} in a quoted name; a backslash is \\\\")
        return _MEANINGS[text]
    code = int(text, 8 if match.lastindex == 4 else 16)
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise ValueError(f"the escape {match[0]} is not a character")
    return chr(code)
