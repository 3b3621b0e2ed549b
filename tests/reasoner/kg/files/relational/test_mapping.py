import csv
import sqlite3
import traceback
import uuid
from contextlib import closing

import pandas as pd
import pytest
import sqlalchemy as sa

from reasoner import InputError, LimitError
from reasoner.kg import RuleSet, load_dataset
from reasoner.kg.files.schema import schema_text
from reasoner.run import Run
from reasoner.tables import sql
from tests.databases import (
    IN_URL,
    facts_of,
    postgres_database,
    sqlite_file,
    values_of,
)

SHOP = """
    CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT, manager INTEGER REFERENCES people,
        town TEXT, zip INTEGER, born DATE, note TEXT);
    CREATE TABLE films (id INTEGER PRIMARY KEY, title TEXT, price NUMERIC);
    CREATE TABLE likes (person_id INTEGER REFERENCES People (ID), film_id INTEGER REFERENCES films,
        PRIMARY KEY (person_id, film_id));
    INSERT INTO people VALUES (1, 'Ann', NULL, 'Rome', 123, '1990-01-02', 'tall'),
        (2, 'Bob', 1, 'Rome', 123, NULL, 'late'), (3, 'Up', 1, '', 456, '1985-03-04', 'odd');
    INSERT INTO films VALUES (1, 'Up', 9.5), (2, 'Heat', 20);
    INSERT INTO likes VALUES (1, 1), (1, 2), (3, 2);
"""
LINKS = {
    *[(f"people:{n}", "manager", "people:1") for n in (2, 3)],
    *[(f"people:{n}", "town", "town:Rome") for n in (1, 2)],
    *[(f"people:{n}", "zip", f"zip:{code}") for n, code in [(1, 123), (2, 123), (3, 456)]],
    *[(f"people:{n}", "likes", f"films:{film}") for n, film in [(1, 1), (1, 2), (3, 2)]],
}
VALUES = {
    ("people:1", "born", "1990-01-02"),
    ("people:3", "born", "1985-03-04"),
    ("films:1", "price", "9.5"),
    ("films:2", "price", "20"),
}


@pytest.fixture
def shop(tmp_path):
    return sqlite_file(tmp_path / "shop #1?.db", SHOP)


def frames_of(path):
    """Without any declaration. A column of whole numbers with a gap becomes one of floats."""
    with closing(sqlite3.connect(path)) as connection:
        names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: pd.read_sql(f'SELECT * FROM "{name}"', connection) for (name,) in names}


def folder_of(path, folder, kind="csv"):
    folder.mkdir()
    for name, frame in frames_of(path).items():
        getattr(frame, f"to_{kind}")(folder / f"{name}.{kind}")
    return folder


def foreign_keys(dataset):
    return {
        (name, *key["columns"], key["table"])
        for name, table in dataset.schema["tables"].items()
        for key in table["foreign_keys"]
    }


@pytest.mark.parametrize("kind", ["file", "url", "postgresql", "frames", "csv", "parquet"])
def test_every_source_gives_the_same_graph(shop, tmp_path, request, kind):
    source = {
        "file": lambda: shop,
        "url": lambda: f"sqlite:///{shop.rename(tmp_path / 'shop')}",
        "postgresql": lambda: postgres_database(request.getfixturevalue("postgres"), "films", SHOP),
        "frames": lambda: frames_of(shop),
    }.get(kind, lambda: folder_of(shop, tmp_path / "shop", kind))()
    dataset = load_dataset(source)
    assert facts_of(dataset) == LINKS
    assert {(e, a, text.removesuffix(".0")) for e, a, text in values_of(dataset)} == VALUES
    shown = map(dataset.vocabulary.labels.entities.shown, ["people:1", "films:1", "town:Rome"])
    assert list(shown) == ["Ann", "Up (films)", "Rome"]


def test_the_graph_is_printed_with_all_that_does_not_fit(shop, caplog):
    sqlite_file(
        shop,
        "INSERT INTO likes VALUES (1, 7), (2, 7); UPDATE films SET price = 'free' WHERE id = 1",
    )
    caplog.set_level("INFO", "reasoner")
    dataset = load_dataset(shop)
    assert ("people:2", "likes", "films:7") in facts_of(dataset)
    for line in [
        "likes(people, films): 5 links from film_id",
        "left out, since it seldom repeats: note",
        "likes(film_id) dangles in 2 rows, whose facts are kept; films lacks 1 key, such as 7",
        "films.price: left out 1 cell without a number: free",
    ]:
        assert line in caplog.text


def test_keys_of_several_columns_never_merge(tmp_path):
    script = """
        CREATE TABLE part (a TEXT, b TEXT, kind TEXT, PRIMARY KEY (a, b));
        CREATE TABLE "Part " (x TEXT, y TEXT, kind TEXT, FOREIGN KEY (y, x) REFERENCES part (b, a));
        INSERT INTO part VALUES ('p/q', 'r', 'big'), ('p', 'q/r', 'big');
        INSERT INTO "Part " VALUES ('p', 'q/r', 'old'), ('p', 'q/r', 'old'), ('p', NULL, NULL);
    """
    assert facts_of(load_dataset(sqlite_file(tmp_path / "a.db", script))) == {
        *[(f"part_2:{key}", "part_kind_2", "part_kind_2:big") for key in ("p/q|r", "p|q/r")],
        *[(f"part:{n}", "part_kind", "part_kind:old") for n in (1, 2)],
        *[(f"part:{n}", "x", "part_2:p|q/r") for n in (1, 2)],
    }


def test_one_wide_table_has_categories_codes_and_values(tmp_path, caplog):
    rows = [("NA", "01234", 40 + n, f"0{n + 1}/02/2024", "NULL") for n in range(3)]
    with (tmp_path / "wide.csv").open("w") as file:
        csv.writer(file).writerows(
            [("land", "area", "age", "day", "fax"), *rows, ("DE", "", "NA", "", "")]
        )
    dataset = load_dataset(tmp_path)
    assert {fact for fact in facts_of(dataset) if fact[0] == "wide:1"} == {
        ("wide:1", "land", "land:NA"),
        ("wide:1", "area", "area:01234"),
    }
    assert values_of(dataset) == {(f"wide:{n + 1}", "age", f"4{n}") for n in range(3)}
    assert "wide.day: 01/02/2024 is read as text" in caplog.text


def test_amounts_with_commas_are_shown_and_are_no_labels(caplog):
    sales = pd.DataFrame({"id": [1, 2, 3], "sum": ["3.5", "4", "1,200"], "kind": ["a"] * 3})
    assert load_dataset({"sales": sales}).schema["tables"]["sales"]["label"] == []
    assert "sales.sum: 1,200 is read as text" in caplog.text


@pytest.mark.parametrize("is_parquet", [False, True])
def test_frames_may_hold_uuids_lists_and_short_floats(tmp_path, is_parquet):
    a, b = uuid.UUID(int=1), uuid.UUID(int=2)
    ids = [str(a), str(b)] if is_parquet else [a, b]
    frame = pd.DataFrame({"id": ids, "kind": ["x", "x"], "tags": [[1], []], "size": [0.1, None]})
    frame = frame.astype({"size": "float32"})
    if is_parquet:
        frame.to_parquet(tmp_path / "part.parquet")
    dataset = load_dataset(tmp_path if is_parquet else {"part": frame})
    assert facts_of(dataset) == {(f"part:{key}", "kind", "kind:x") for key in (a, b)}
    assert values_of(dataset) == {(f"part:{a}", "size", "0.1")}


def test_a_table_called_test_is_no_split(tmp_path):
    (tmp_path / "patient.csv").write_text("id,name\n1,Ann\n2,Bob")
    (tmp_path / "test.csv").write_text("id,patient_id\n1,2\n2,2")
    assert ("test:1", "patient", "patient:2") in facts_of(load_dataset(tmp_path))


def test_partitions_are_read_once(postgres, caplog):
    script = """
        CREATE SCHEMA old; CREATE TABLE old.sale (id INTEGER PRIMARY KEY);
        CREATE TABLE sale (id INTEGER PRIMARY KEY, kind TEXT) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF sale FOR VALUES FROM (1) TO (9);
        CREATE TABLE refund (sale INTEGER REFERENCES sale, was INTEGER REFERENCES old.sale);
        INSERT INTO sale VALUES (1, 'a'), (2, 'a');
    """
    dataset = load_dataset(postgres_database(postgres, "parts", script))
    assert facts_of(dataset) == {(f"sale:{n}", "kind", "kind:a") for n in (1, 2)}
    [warning] = [line for line in caplog.messages if "foreign key" in line]
    assert "refund(was) is not read as a foreign key, since old.sale" in warning


def test_a_full_text_index_is_no_data(shop):
    sqlite_file(shop, "CREATE VIRTUAL TABLE notes USING fts5(body)")
    assert set(load_dataset(shop).schema["tables"]) == {"people", "films", "likes", "notes"}


def test_a_table_that_cannot_be_read_is_named_and_can_be_skipped(shop, caplog):
    sqlite_file(shop, "UPDATE films SET title = CAST(x'e9' AS TEXT)")
    with pytest.raises(InputError, match=r"UTF-8.*can skip the table films"):
        load_dataset(shop)
    load_dataset(shop, schema={"tables": {"films": {"rows": "skip"}}})
    assert "foreign key" not in caplog.text


def test_a_schema_corrects_the_graph_and_gives_it_again(shop, tmp_path):
    (path := tmp_path / "schema.toml").write_text("""
        tables.likes.rows = "entities"
        tables.films.rows = "skip"
        [tables.people]
        key = "name"
        prefix = "person"
        foreign_keys = []
        columns = {town = "skip", zip = "number", note = {type = "category", name = "trait"}}
    """)
    dataset = load_dataset(shop, schema=path)
    assert {("person:Ann", "trait", "note:tall"), ("likes:3/2", "person", "person:Up")} <= facts_of(
        dataset
    )
    assert ("person:Up", "zip", "456") in values_of(dataset)
    assert not {"town", "price"} & set(dataset.vocabulary.labels.relations)
    for each in (dataset, load_dataset(shop)):
        path.write_text(schema_text(each.schema))
        again = load_dataset(shop, schema=path)
        assert (again.checksum, again.schema) == (each.checksum, each.schema)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tables: {}", "is not TOML"),
        ("tables.film.key = 'id'", "has no table 'film'; did you mean films"),
        ("tables.films.keys = 'id'", "tables.films has no setting 'keys'; did you mean key"),
        ("tables.films.columns.prize = 'skip'", "films has no column 'prize'"),
        ("tables.films.columns.price = 'money'", "must be one of number, date, category, skip"),
        ("tables.films.foreign_keys = [{columns = 'id'}]", "needs its table"),
        ("tables.films.foreign_keys = [{columns = ['id', 'price'], table = 'people'}]", "as many"),
        ("tables.films.foreign_keys = [{columns = 'id', table = 'people', to = 'zip'}]", "apart"),
        ("tables.films.rows = 'facts'", "a foreign key refers to them"),
        ("tables.films.prefix = 'a:b'", "must be one word"),
        ("tables.films.prefix = 'a'\ntables.people.prefix = 'a'", "a table's own"),
        ("tables.people.columns = {town.name = 'a', zip.name = 'a'}", "two relations are named a"),
        ("tables.likes.both_ways = true", "two rows of one table"),
        ("tables.likes.both_ways = 'no'", "true or false"),
        ("relations.price = 'values'", "has tables"),
        ("tables.people.rows = 'skip'\ntables.likes.rows = 'skip'", "no link to learn from"),
    ],
)
def test_a_wrong_schema_is_refused(shop, tmp_path, text, cause):
    (tmp_path / "schema.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_dataset(shop, schema=tmp_path / "schema.toml")


def test_other_tables_follow_the_runs_choices(shop):
    dataset = load_dataset(shop)
    run = Run.of(dataset, RuleSet(dataset.vocabulary, []))
    people = pd.DataFrame({"id": [8], "manager": [1], "town": ["Oslo"], "zip": [9], "new": [1]})
    assert facts_of(run.on({"people": people}).dataset) == {
        ("people:8", "manager", "people:1"),
        ("people:8", "town", "town:Oslo"),
        ("people:8", "zip", "zip:9"),
    }
    assert run.on(shop).dataset.checksum == dataset.checksum
    assert values_of(run.on([("a", "zip", "5"), ("5", "price", "7")]).dataset) == {
        ("5", "price", "7")
    }


def test_small_numbers_and_shared_titles_prove_no_foreign_key():
    ids = list(range(1, 41))
    frames = {
        "users": pd.DataFrame(
            {"id": ids, "rank": [n % 9 + 1 for n in ids], "kind": ["a", "b"] * 20}
        ),
        "items": pd.DataFrame(
            {"id": ids, "batch_id": [n % 7 + 1 for n in ids], "userid": ids[::-1]}
        ),
    }
    assert foreign_keys(load_dataset(frames)) == {("items", "userid", "users")}


@pytest.mark.parametrize(
    ("titles", "given", "size"),
    [
        (["sea1", "sea2"], {}, 4),
        (["sea1", "sea2"], {"both_ways": False}, 2),
        (["from_sea", "to_sea"], {}, 2),
        (["from_sea", "to_sea"], {"both_ways": True}, 4),
    ],
)
def test_a_link_whose_ends_have_no_roles_goes_both_ways(titles, given, size):
    frames = {
        "sea": pd.DataFrame({"name": ["red", "dead", "black"]}),
        "meets": pd.DataFrame([["red", "dead"], ["red", "black"]], columns=titles),
    }
    assert len(load_dataset(frames, schema={"tables": {"meets": given}}).facts) == size


def test_what_is_no_database_is_refused(shop, tmp_path, monkeypatch):
    (folder := tmp_path / "facts").mkdir()
    (folder / "all.csv").write_text("head,relation,tail\na,r,b")
    (tmp_path / "cut.db").write_bytes(shop.read_bytes()[:200])
    for source, cause in [
        (folder, "all is a list of facts"),
        (tmp_path / "cut.db", "cut.db: database disk image is malformed"),
        (f"sqlite:///{tmp_path}/absent.db", "is no SQLite file"),
        ("nosuchkind://127.0.0.1/a", "not the URL of a database"),
        ({"a": pd.DataFrame(columns=["id"])}, "has no table with a row"),
        ({"train": pd.read_csv(folder / "all.csv")}, "train is a list of facts"),
        (frames_of(shop)["people"], "give it in a folder, or in a dict of frames"),
        ({"a": [1]}, "a: expected a DataFrame"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_dataset(source)
    assert not (tmp_path / "absent.db").exists()
    monkeypatch.setattr(sql, "MAX_CELLS", 20)
    with pytest.raises(LimitError, match="skip some tables"):
        load_dataset(shop)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_connection_cannot_write(shop, request, monkeypatch, kind):
    def write(connection, *_):
        connection.execute(sa.text("CREATE TABLE more (a INTEGER)"))

    monkeypatch.setattr(sql, "_tables", write)
    with pytest.raises(InputError, match=r"read-?only"):
        load_dataset(
            shop if kind == "sqlite" else f"{request.getfixturevalue('postgres')}/postgres"
        )


def test_no_error_shows_a_password(postgres):
    host = postgres.rpartition("@")[2]
    for url in [
        f"{postgres}/absent",
        f"postgresql://ann:s3cret@{host}/postgres",
        f"postgresql://ann:a@s3cret@{host}/postgres",
        f"postgresql://ann@{host}/absent?password={IN_URL}",
        f"postgresql:/ann:s3cret@{host}/postgres",
        f"postgresql://{host}/postgres?password=a@s3cret",
        "postgresql://ann:s3cret/postgres",
        "host=127.0.0.1 password='a s3cret' dbname=shop",
        "Server=127.0.0.1;Pwd=s3cret;Uid=ann",
        f"jdbc:postgresql://{host}/postgres?user=ann&password=s3cret",
    ]:
        with pytest.raises(InputError) as caught:
            load_dataset(url)
        assert "s3cret" not in "".join(traceback.format_exception(caught.value))


def test_chinooks_foreign_keys_are_found_without_its_declarations(shared):
    declared = foreign_keys(load_dataset(path := shared / "datasets/chinook/chinook.sqlite"))
    assert len(declared) == 11
    lost = {("Customer", "SupportRepId", "Employee")}
    assert foreign_keys(load_dataset(frames_of(path))) == declared - lost


def test_mondial_is_one_graph_with_and_without_its_primary_keys(shared):
    dataset = load_dataset(path := shared / "datasets/mondial/mondial.sqlite")
    assert {
        ("country:A", "country_capital", "city:Vienna|A|Vienna"),
        ("city:Vienna|A|Vienna", "city_province", "province:Vienna|A"),
        ("city:Vienna|A|Vienna", "located_river", "river:Donau"),
        ("country:A", "borders", "country:CH"),
        ("country:A", "religion", "religion:Roman Catholic"),
        ("island:Greenland", "island_in_sea", "sea:Atlantic Ocean"),
    } <= facts_of(dataset)
    assert ("country:SRB", "independence", "2006-06-05") in values_of(dataset)
    assert foreign_keys(load_dataset(frames_of(path))) == foreign_keys(dataset)
