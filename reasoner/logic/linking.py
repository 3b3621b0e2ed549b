"""What has to hold of several texts and tables for them to be one program."""

import logging
from collections.abc import Collection, Container, Iterable, Sequence
from pathlib import Path

from reasoner.errors import InputError
from reasoner.logic.builtins import refusal
from reasoner.logic.facts.table import Facts
from reasoner.logic.goals import OVERRIDABLE, Signature, called, signature_of, spell
from reasoner.logic.order import Optimum
from reasoner.logic.parser import Source, parse_source
from reasoner.logic.terms import DIFFERENT, EQUAL, Text, format_term
from reasoner.runtime.suggestions import did_you_mean
from reasoner.runtime.text import read_text

ALWAYS_FALSE = {("fail", 0), ("false", 0)}

_NEED_NO_CLAUSE = {(EQUAL, 2), (DIFFERENT, 2), *ALWAYS_FALSE, *OVERRIDABLE}
_SINGLETONS_SHOWN = 10

_log = logging.getLogger(__name__)


def read_sources(paths: Iterable[str | Path], numerals_as_names: bool = False) -> list[Source]:
    return [parse_source(read_text(Path(path)), str(path), numerals_as_names) for path in paths]


def optima_of(sources: Sequence[Source]) -> dict[Signature, Optimum]:
    found: dict[Signature, Optimum] = {}
    for source in sources:
        for signature, (optimum, token) in source.directives.optima.items():
            if found.setdefault(signature, optimum) != optimum:
                source.tokens.fail(token, f"another file gives {spell(signature)} another mode")
    return found


def check_modules(sources: Sequence[Source], tables: Sequence[Facts]) -> None:
    """All files are one program, so what a module keeps to itself must have no namesake."""
    if all(source.directives.exports is None for source in sources):
        return
    defined = [{signature_of(head) for head, _ in source.clauses} for source in sources]
    defined.append({table.signature for table in tables})
    for source, own in zip(sources, defined, strict=False):
        if (exports := source.directives.exports) is not None:
            others = {signature for each in defined if each is not own for signature in each}
            for signature in sorted((own - exports) & others):
                raise InputError(
                    f"{source.tokens.source}: this module does not export {spell(signature)}, and"
                    " another file defines it too; all files are one program, so rename one"
                )


def check_calls(
    source: Source, defined: Collection[Signature], declared: Container[Signature]
) -> None:
    for signature, token in source.calls.items():
        if not any(signature in known for known in (defined, declared, _NEED_NO_CLAUSE)):
            if cause := refusal(signature):
                source.tokens.fail(token, cause)
            place, name = source.tokens.place(token), spell(signature)
            hint = did_you_mean(name, map(spell, defined))
            _log.warning("%s: warning: %s has no clauses%s", place, name, hint)


def warn_of_singletons(source: Source) -> None:
    for start, variable in source.singletons[:_SINGLETONS_SHOWN]:
        _log.warning(
            "%s: warning: %s is a singleton variable; if that is meant, write _%s",
            *(source.tokens.place(start), variable.name, variable.name),
        )
    if more := len(source.singletons[_SINGLETONS_SHOWN:]):
        _log.warning("warning: there are %d more singleton variables", more)


def warn_of_strings(source: Source, tables: Sequence[Facts]) -> None:
    """A table holds names, so a goal that asks for a string fails, and its negation holds."""
    columns = {table.signature: table.columns for table in tables}
    bodies = (source.clauses[index].body for index in source.starts if tables)
    for goal in dict.fromkeys(goal for body in bodies for goal in called(body, columns)):
        for term, column in zip(goal.args, columns.get(signature_of(goal), ()), strict=False):
            if isinstance(term, Text) and term not in column.cells:
                _log.warning(
                    "warning: %s is a string, and the table %s holds names; write %s",
                    *(format_term(term), spell(signature_of(goal)), format_term(term.value)),
                )
