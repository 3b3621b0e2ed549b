"""Decides what a schema leaves open: keys, what rows are, and the types of columns."""

from collections.abc import Iterable, Mapping
from itertools import combinations

from reasoner.kg.files.relational import words
from reasoner.kg.files.relational.cells import Column
from reasoner.kg.files.relational.keys import propose_key, propose_references
from reasoner.kg.files.relational.plan import Role, TablePlan
from reasoner.kg.files.schema import Schema
from reasoner.tables.database import Reference

Plans = Mapping[str, TablePlan]
Place = tuple[str, str]  # a table and its column

_LONG = 200  # characters of a text that is prose, on average


def decide(plans: Plans, schema: Schema) -> list[list[Place]]:
    """Fills in the plans. Returns the columns of categories, in groups that share their ids."""
    _decide_keys(plans, schema)
    targets = {each.table for plan in plans.values() for each in plan.references}
    for plan in plans.values():
        is_alone = not plan.references and plan.name not in targets
        if is_alone and None in plan.proposed and len(plan.key) > 1:
            plan.key = ()  # Such columns are only data, and a typo in a key could not be repaired.
        _decide_rows(plan, plan.name in targets, schema)
        _decide_direction(plan, schema)
        _decide_columns(plan)
    return _shared_categories(plans)


def _decide_keys(plans: Plans, schema: Schema) -> None:
    tables = {name: plan.cells for name, plan in plans.items()}
    for name, plan in plans.items():
        plan.key = tuple(plan.given.get("key", plan.cells.stored.key))
        if not plan.key and "key" not in plan.given:
            plan.key, plan.proposed = propose_key(name, tables), {None}
    keys = {name: plan.key for name, plan in plans.items()}
    undecided = [name for name, plan in plans.items() if "foreign_keys" not in plan.given]
    proposals = propose_references(undecided, tables, keys)
    for name, plan in plans.items():
        if "foreign_keys" in plan.given:
            given = (each for each in plan.given["foreign_keys"] if each["table"] in plans)
            for each in given:
                found = Reference(tuple(each["columns"]), each["table"], tuple(each.get("to", ())))
                plan.references.append(found := _in_order_of_key(found, plans, name, schema))
                plan.names[found] = each.get("name", "")
            continue
        declared = [each for each in plan.cells.stored.references if each.table in plans]
        retyped = plan.given.get("columns", {})
        proposed = [e for e in proposals[name] if e.columns[1:] or e.columns[0] not in retyped]
        order = list(plan.cells.columns)
        declared.sort(key=lambda each: sorted(map(order.index, each.columns)))
        plan.references = [_in_order_of_key(e, plans, name, schema) for e in declared + proposed]
        plan.proposed.update(proposed)


def _in_order_of_key(reference: Reference, plans: Plans, name: str, schema: Schema) -> Reference:
    target = plans[reference.table]
    to = reference.to or target.key
    schema.check_names(to, target.cells.columns, f"{target.name} has no column")
    if len(to) != len(reference.columns):
        raise schema.error(
            f"{name}({', '.join(reference.columns)}) must have as many columns as it refers to in"
            f" {target.name}({', '.join(to)}); give that table's key, or this foreign key's `to`"
        )
    if sorted(to) != sorted(target.key):
        return reference._replace(to=to)
    columns = tuple(reference.columns[to.index(part)] for part in target.key)
    return Reference(columns, target.name, target.key)


def _decide_rows(plan: TablePlan, is_target: bool, schema: Schema) -> None:
    ends = [
        each
        for each in plan.references
        if not any(set(each.columns) < set(other.columns) for other in plan.references)
    ]
    head = None if is_target or not ends else _subject(plan, ends)
    plan.rows = plan.given.get("rows", "facts" if head else "entities")
    if plan.rows == "entities":
        return
    if is_target or not ends:
        cause = "a foreign key refers to them" if is_target else "it has no foreign key"
        raise schema.error(f"the rows of {plan.name} must be entities, since {cause}")
    if not {"rows", "foreign_keys"} <= plan.given.keys():
        plan.references = sorted(ends, key=lambda each: each != head)


def _subject(plan: TablePlan, ends: list[Reference]) -> Reference | None:
    """What the rows are about, if they are no things of their own."""
    key, cells = set(plan.key), plan.cells
    plain = [column for column in plan.plain_columns if cells[column].filled]
    if own := [each for each in ends if set(each.columns) == key]:
        return own[0]  # More columns for the rows of another table.
    complete = [each for each in ends if cells.is_complete(each.columns)]
    linked = [column for each in ends for column in each.columns]
    if len(ends) == 2 and key and key <= set(linked):
        return ends[0] if len(plain) <= (key == set(linked)) else None
    if len(ends) == 2 and not key and len(plain) == 1:
        return ends[0] if cells.is_unique(linked) else None
    if len(ends) == 2 == len(complete) and not plain and key.isdisjoint(linked):
        is_numbered = all(words.is_key(column) for column in key)
        return ends[0] if is_numbered and (not key or cells.is_unique(linked)) else None
    if len(ends) == 1 and len(rest := key - set(linked)) == 1 and key > set(linked):
        tag = cells[rest.pop()]  # A list of tags for each row of another table.
        return ends[0] if len(plain) <= 2 and tag.repeats and not tag.value_type else None
    return complete[0] if len(ends) > 1 and len(complete) == 1 and not (key or plain) else None


def _decide_direction(plan: TablePlan, schema: Schema) -> None:
    """`country1` and `country2` have no roles, and such a table lists each pair once."""
    if plan.rows == "facts" and len(plan.references) == 2:
        a, b = plan.references
        if a.table == b.table:
            pairs, width = plan.cells.counts(a.columns + b.columns), len(a.columns)
            reversals = (back for row in pairs if (back := row[width:] + row[:width]) != row)
            are_alike = all(map(words.are_twins, a.columns, b.columns))
            is_likely = are_alike and not any(back in pairs for back in reversals)
            plan.both_ways = plan.given.get("both_ways", is_likely)
            return
    if plan.given.get("both_ways"):
        raise schema.error(f"both_ways needs {plan.name} to link two rows of one table")


def _decide_columns(plan: TablePlan) -> None:
    given, plain = plan.given.get("columns", {}), plan.plain_columns
    if plan.rows == "entities":
        free = [c for c in plain if c not in given]
        plan.label = tuple(plan.given["label"] if "label" in plan.given else _label(plan, free))
    for column in plan.cells.columns:
        if column in given or (column in plain and column not in plan.label):
            own = given.get(column, {})
            role = _role(column, plan.cells[column])
            if plan.is_link and column not in plan.key and (plan.key or plan.tails):
                role = Role("skip", why="it is about a link")
            role = Role(own["type"]) if "type" in own else role
            role.name, role.prefix = own.get("name", ""), own.get("prefix", "")
            plan.roles[column] = role


def _label(plan: TablePlan, columns: list[str]) -> Iterable[str]:
    def is_text(name: str) -> bool:
        own = plan.cells[name]
        is_short = own.declared != "other" and own.mean_length < _LONG
        return is_short and not own.value_type and 2 * own.filled > plan.cells.size

    texts = list(filter(is_text, columns))
    named = {"".join(words.words(column)): column for column in texts}
    firsts, lasts = ("firstname", "givenname", "forename"), ("lastname", "surname", "familyname")
    person = [next((named[n] for n in names if n in named), "") for names in (firsts, lasts)]
    options = [person] if all(person) else []
    names = sorted(filter(words.is_name, texts), key=lambda column: not words.is_generic(column))
    # Cities of different countries may share a name, but a wide table repeats its names all over.
    options += [[column] for column in names]
    for option in options:
        if 2 * len(plan.cells.counts(option)) > plan.cells.size:
            return option
    if len(plan.key) == 1 and is_text(plan.key[0]) and not words.is_code(plan.key[0]):
        return plan.key
    unique = [c for c in texts if plan.cells.is_unique([c]) and not words.is_code(c)]
    unique = [column for column in unique if not plan.cells[column].misspelled]
    return unique[:1] if len(plan.key) < 2 else ()


def _role(name: str, column: Column) -> Role:
    if column.declared == "other" or not column.filled:
        return Role("skip", why="it is no text" if column.declared == "other" else "it is empty")
    is_flag = column.distinct == {"0", "1"}
    is_code = words.is_code(name) and (column.is_whole or column.declared != "number")
    if column.value_type == "date" or (column.value_type and not (is_code or is_flag)):
        return Role(column.value_type)
    if column.mean_length >= _LONG:
        return Role("skip", why="it is long text")
    return Role("category") if column.repeats else Role("skip", why="it seldom repeats")


def _shared_categories(plans: Plans) -> list[list[Place]]:
    """A customer's city and an invoice's are the same places, even if only the latter repeat."""
    roles = {
        (name, column): role
        for name, plan in plans.items()
        for column, role in plan.roles.items()
        if role.type == "category" or role.why == "it seldom repeats"
    }
    groups = {place: [place] for place in roles}
    for a, b in combinations((place for place in roles if not roles[place].prefix), 2):
        categories = [roles[a].type, roles[b].type].count("category")
        if categories and groups[a] is not groups[b] and _are_alike(a, b, plans, categories == 2):
            groups |= dict.fromkeys(merged := groups[a] + groups[b], merged)
    for place, group in groups.items():
        if group[1:]:
            roles[place].type, roles[place].why = "category", ""
    return [own for place, own in groups.items() if own[0] == place and not roles[place].why]


def _are_alike(a: Place, b: Place, plans: Plans, both_repeat: bool) -> bool:
    one, other = (plans[table].cells[column] for table, column in (a, b))
    shared = len(one.distinct & other.distinct)
    small, large = sorted([len(one.distinct), len(other.distinct)])
    names = [plans[table].meaning(column) for table, column in (a, b)]
    if one.value_type or other.value_type:  # Any two lists of numbers overlap.
        return 2 * shared >= small and (words.is_same(*names) or words.is_same(*names[::-1]))
    if words.last_word(names[0]) == words.last_word(names[1]):
        return shared > 0 if both_repeat else 2 * shared >= small
    return shared >= max(5, 0.8 * large)
