"""Short names for relations and for the prefixes of ids. No two tables get the same."""

import re
from collections import Counter

from reasoner.kg.files.relational import words
from reasoner.kg.files.relational.plan import TablePlan
from reasoner.kg.files.relational.planning import Place, Plans
from reasoner.kg.files.schema import Schema
from reasoner.logic.builtins import refusal
from reasoner.logic.names import OPERATOR_WORDS
from reasoner.tables.database import Reference

_SEPARATORS = ("/", "|", "~", "^", "¦", "\x1f")


def name_prefixes(plans: Plans, categories: list[list[Place]], schema: Schema) -> None:
    def meaning(table: str, column: str) -> str:
        return plans[table].meaning(column)

    own = [plan for plan in plans.values() if plan.rows == "entities"]
    given = [plan.given["prefix"] for plan in own if "prefix" in plan.given]
    given += {role.prefix for plan in plans.values() for role in plan.roles.values()} - {""}
    for prefix, uses in Counter(given).items():
        if uses > 1 or not re.fullmatch(r"\w+", prefix):
            raise schema.error(f"the prefix {prefix!r} must be one word, and a table's own")
    taken = set(given)
    for plan in own:
        plan.prefix = plan.given.get("prefix") or words.unused(words.snake(plan.name), taken)
        taken.add(plan.prefix)
    shortest = [min(group, key=lambda place: len(meaning(*place))) for group in categories]
    uses_of = Counter(meaning(*place) for place in shortest)
    for group, (table, column) in zip(categories, shortest, strict=True):
        if not plans[table].roles[column].prefix:
            short = meaning(table, column)
            is_free = short not in taken and uses_of[short] == 1
            taken.add(prefix := words.unused(short if is_free else _long(table, short), taken))
            for place in group:
                plans[place[0]].roles[place[1]].prefix = prefix


def name_relations(plans: Plans, schema: Schema) -> None:
    """After its column, and after its table too if that would not be clear."""
    wanted: dict[tuple[str, Reference | str], tuple[str, str]] = {}
    given = []
    columns = ((plan, column) for plan in plans.values() for column in plan.cells.columns)
    tables_with = Counter(words.without_id(c) for plan, c in columns if (c,) != plan.key)
    for table, plan in plans.items():
        roles = {column: role for column, role in plan.roles.items() if role.type != "skip"}
        names: dict[Reference | str, str] = {each: plan.names.get(each, "") for each in plan.tails}
        names |= {column: role.name for column, role in roles.items()}
        for part, name in names.items():
            short = words.without_id(part if isinstance(part, str) else _anchor(part, plan))
            long = _long(table, short)
            if name:
                given.append(name)
            elif plan.is_link or (plan.rows == "facts" and list(names) == plan.tails[:1]):
                wanted[table, part] = words.snake(table) if len(names) == 1 else long, long
            else:
                is_vague = words.is_generic(short) or tables_with[short] > 1
                wanted[table, part] = long if is_vague else short, long
    if twice := [name for name, uses in Counter(given).items() if uses > 1]:
        raise schema.error(f"two relations are named {twice[0]}")
    taken, uses_of = set(given), Counter(short for short, _ in wanted.values())
    for (table, part), (short, long) in wanted.items():
        is_prolog = short in OPERATOR_WORDS or refusal((short, 2))
        is_clear = uses_of[short] == 1 and short not in taken and not is_prolog
        taken.add(name := words.unused(short if is_clear else long, taken))
        if isinstance(part, str):
            plans[table].roles[part].name = name
        else:
            plans[table].names[part] = name


def separator(plans: Plans, schema: Schema) -> str:
    """Between the cells of a key. No such cell has it, so no two keys are spelled alike."""
    keys = [(p, key) for p in plans.values() for key in (p.key, *(r.columns for r in p.references))]
    text = "\n".join(c for p, key in keys if key[1:] for name in key for c in p.cells[name].counts)
    given = [schema.content["separator"]] if "separator" in schema.content else []
    for mark in given if given and not schema.is_of_a_run else [*given, *_SEPARATORS]:
        if len(mark) == 1 and mark not in text:
            return mark
    raise schema.error("the separator must be one character that is in no key of several columns")


def _anchor(reference: Reference, plan: TablePlan) -> str:
    """The column that says most about a foreign key."""

    def uses(column: str) -> int:
        return sum(column in each.columns for each in plan.references) + (column in plan.key)

    return min(
        reference.columns, key=lambda c: (not words.names_table(c, reference.table), uses(c))
    )


def _long(table: str, short: str) -> str:
    own = words.snake(table)
    return short if short.startswith(f"{own}_") else f"{own}_{short}"
