"""What edits added to a source and removed from it, as a table or as statements."""

import logging
from collections.abc import Iterator, Sequence

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.queries.export import commented
from reasoner.kg.files.rdf import XSD
from reasoner.runtime.wording import counted
from reasoner.tables import as_text, format_row

PATCHES = ("tsv", "sql", "sparql")

_log = logging.getLogger(__name__)


def patch(dataset: Dataset, added: Sequence[Triple], removed: Sequence[Triple], form: str) -> str:
    """`dataset` has the changes. Those that the source cannot hold are listed in comments."""
    if form == "tsv":
        rows = [("remove", *fact) for fact in removed] + [("add", *fact) for fact in added]
        titles = "change", "head", "relation", "tail"
        return "".join(format_row(map(as_text, row)) for row in (titles, *rows))
    unfit: dict[Triple, str] = {}
    if form == "sql":
        from reasoner.kg.files.queries.sql_patch import SqlPatch

        own = SqlPatch(dataset, added, removed)
        mark, lines = "--", ["BEGIN;", *own.statements(), "COMMIT;"]
        unfit = own.unfit
    elif form == "sparql":
        mark, lines = "#", list(_updates(dataset, added, removed, unfit))
    else:
        raise InputError(f"a patch is one of {', '.join(PATCHES)}, not {form!r}")
    if unfit:
        _log.warning(
            "warning: the patch lists %s that it cannot make", counted(len(unfit), "change")
        )
    facts = dataset.vocabulary.labels.facts
    notes = (
        commented(mark, f"Not applied: {'add' if f in added else 'remove'} {facts([f])}: {why}.")
        for f, why in unfit.items()
    )
    return "".join(f"{line}\n" for line in (*notes, *lines))


def unfit_for_tables(
    dataset: Dataset, added: Sequence[Triple], removed: Sequence[Triple]
) -> dict[Triple, str]:
    """The changes that an SQL patch would only list, each with the reason."""
    from reasoner.kg.files.queries.sql_patch import SqlPatch

    (own := SqlPatch(dataset, added, removed)).statements()
    return own.unfit


def _updates(
    dataset: Dataset, added: Sequence[Triple], removed: Sequence[Triple], unfit: dict[Triple, str]
) -> Iterator[str]:
    from reasoner.kg.files.queries.sparql import Sparql

    writer = Sparql(dataset)
    yield f"PREFIX xsd: <{XSD}>"
    for facts, write in ((removed, writer.removal), (added, writer.addition)):
        for fact in facts:
            try:
                yield write(fact)
            except InputError as error:
                unfit[fact] = str(error)
