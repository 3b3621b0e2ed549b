"""A query for the new facts of each rule, and for the exceptions to each constraint."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from reasoner.errors import InputError
from reasoner.kg.constraints.constraint import Constraint
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.rules.clauses import to_clause
from reasoner.kg.rules.rule_set import RuleSet
from reasoner.logic.terms import variables
from reasoner.runtime.wording import confidence, counted

if TYPE_CHECKING:
    from reasoner.kg.files.queries.sparql import Sparql
    from reasoner.kg.files.queries.sql import Sql

_ABOUT = (
    "Each query gives the head and the tail of the facts that one rule derives, in one step, and",
    "that the data lacks; or the exceptions to one constraint. None changes anything.",
)
_LEFT_OUT = "the rules' weights, the priors and the probabilities; facts that edits added"

_log = logging.getLogger(__name__)


def writer(dataset: Dataset, language: str) -> "Sql | Sparql":
    """For `sql` or `sparql`. Its `query` takes any conjunctive clause."""
    if language == "sql":
        from reasoner.kg.files.queries.sql import Sql

        return Sql(dataset)
    from reasoner.kg.files.queries.sparql import Sparql

    return Sparql(dataset)


def commented(mark: str, text: str) -> str:
    # A SPARQL parser may undo \u000A before it sees that this is in a comment.
    return " ".join([mark, *text.splitlines()]).replace("\\u", "\\ u").replace("\\U", "\\ U")


def export_queries(
    dataset: Dataset, rules: RuleSet, language: str, constraints: Sequence[Constraint] = ()
) -> Iterator[str]:
    """The lines of a script. Each query stands after an empty line and a comment with its rule."""
    own, names = writer(dataset, language), rules.vocabulary
    comment = partial(commented, own.comment)
    lines, left_out = [], Counter[str]()
    for number, each in enumerate(rules, 1):
        clause = to_clause(each.rule, names)
        if not set(variables([clause.head])) <= set(variables(clause.body)):
            left_out["a variable free"] += 1
            continue
        try:
            query = own.query(clause, only_new=True)
        except InputError:
            left_out["a name that is no IRI, such as a blank node's"] += 1
            continue
        share = confidence(each.counts.held_out.confidence)
        lines += [
            "",
            comment(f"Rule {number}, confidence {share}: {names.labels.text(clause)}"),
            query,
        ]
    for number, own_constraint in enumerate(constraints, 1):
        title = f"Constraint {number}: {own_constraint.text(names.labels)}"
        try:
            lines += ["", comment(title), own.query(own_constraint.clause)]
        except InputError as error:
            _log.warning("left out constraint %d: %s", number, error)
    causes = [
        f"{counted(size, 'rule')} of {len(rules):,} with {why}" for why, size in left_out.items()
    ]
    for cause in causes:
        _log.warning("left out %s", cause)
    yield from map(comment, [*_ABOUT, *own.about, f"Left out: {'; '.join([_LEFT_OUT, *causes])}."])
    yield from lines
