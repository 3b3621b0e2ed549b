"""The URLs of databases, which may hold a password."""

import re

_URL = re.compile(r"[A-Za-z][\w+:]*://")
_USER = re.compile(r"(?<=\w)(:/+)[^:/]*:.*@", re.DOTALL)
_OPTIONS = re.compile(r"(?is)(?<=\w)(:/[^?;\n]*)[?;]\S*(?:passw|pwd|secret|token).*")
_SETTING = re.compile(r"(?is)(?<![^\s;])(password|pwd)\s*=.*")  # as libpq and ODBC have it


def is_url(source: object) -> bool:
    return isinstance(source, str) and _URL.match(source) is not None


def without_password(text: str) -> str:
    """Of a URL, or of a message that may quote one. If an option is one, all options go."""
    text = _USER.sub(r"\1", _OPTIONS.sub(r"\1", text))
    return _SETTING.sub(r"\1=***", text)
