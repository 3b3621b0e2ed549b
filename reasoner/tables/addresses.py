"""The URLs of databases, which may hold a password."""

import re

_URL = re.compile(r"[A-Za-z][\w+:]*://")
_USER = re.compile(r"(?<=\w)(:/+)[^:/]*:.*@", re.DOTALL)
_OPTIONS = re.compile(r"(\w:/[^?;\n]*)[?;]\w+=.*", re.DOTALL)


def is_url(source: object) -> bool:
    return isinstance(source, str) and _URL.match(source) is not None


def without_password(text: str) -> str:
    """Of a URL, or of a message that may quote one. Its options go too, since one may be it."""
    return _OPTIONS.sub(r"\1", _USER.sub(r"\1", text))
