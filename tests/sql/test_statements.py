"""What `query` and `execute` do, on real SQLite and PostgreSQL."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import pytest

from langur.connectors import SQL
from langur.errors import NotDone

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def names(db):
    return [row["name"] for row in db.query("SELECT name FROM customers ORDER BY id")]


def test_any_text_stays_text_in_a_parameter_and_in_a_literal(db):
    generator = random.Random(1)
    pieces = [
        ":",
        "::",
        ":id",
        "\\",
        "%",
        "%s",
        "%(id)s",
        "'",
        '"',
        ";",
        "--",
        "/*",
        "?",
        "$1",
        " ",
        "é",
        "\n",
        "a",
        "1",
    ]
    for _ in range(150):
        text = "".join(generator.choices(pieces, k=generator.randint(1, 6)))
        literal = text.replace("'", "''")

        rows = db.query(f"SELECT :id AS bound, '{literal}' AS written -- not :this", {"id": text})

        assert rows == [{"bound": text, "written": text}]


def test_a_filter_can_be_optional(db):
    sql = "SELECT id FROM customers WHERE (:name IS NULL OR name = :name) AND :id is not null AND id >= :id ORDER BY id"

    assert db.query(sql, {"name": None, "id": 1}) == [{"id": 1}, {"id": 2}]
    assert db.query(sql, {"name": "Elm", "id": 1}) == [{"id": 2}]


@pytest.mark.parametrize("stored", ["2026-03-05 10:00:00", "2026-03-05T10:00:00Z", "2026-03-05 10:00:00.000000"])
def test_a_time_matches_however_it_is_spelt(db, stored):
    db.execute("CREATE TABLE visits (at TIMESTAMP); INSERT INTO visits VALUES (:at)", {"at": stored})

    def matches(condition, value):
        return bool(db.query(f"SELECT at FROM visits WHERE {condition}", {"t": value}))

    for spelt in (datetime.fromisoformat, str):
        nine, ten, eleven = (spelt(f"2026-03-05T{hour}:00") for hour in ("09", "10", "11"))
        assert matches("at >= :t", nine) and matches(":t = at", ten) and matches("at IN :t", [nine, ten])
        assert not (matches("at >= :t", eleven) or matches("at NOT IN :t", [ten]))


def test_lists_dates_and_decimals_are_parameters(db):
    def ids(condition, value):
        return [row["id"] for row in db.query(f"SELECT id FROM orders WHERE {condition} ORDER BY id", {"x": value})]

    assert ids("id IN :x", [1, 3]) == [1, 3]
    assert ids("id IN :x", []) == []
    assert ids("id NOT IN :x", []) == [1, 2, 3]
    assert ids("day IN :x", []) == []
    assert ids("day not in :x", []) == [1, 2, 3]
    assert ids("day >= :x", date(2026, 5, 31)) == ids("day >= :x", "2026-05-31") == [2, 3]
    assert ids("total + 0 > :x", Decimal("0.15")) == [2, 3]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM orders",
        "SELECT 1; DELETE FROM orders",
        "COMMIT; DELETE FROM orders",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM orders RETURNING id",
    ],
)
def test_a_query_changes_nothing_even_where_writes_are_allowed(db, sql):
    with pytest.raises(NotDone):
        db.query(sql)

    assert len(db.query("SELECT id FROM orders")) == 3


def test_postgres_itself_refuses_a_write_that_hides_in_a_function(postgres, connect):
    db = connect(postgres, read_only=False)
    db.execute("CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS $$ DELETE FROM orders; SELECT 1 $$")

    with pytest.raises(NotDone, match="read-only transaction"):
        db.query("SELECT wipe()")
    assert db.execute("UPDATE orders SET customer = 2") == 3


def test_a_read_only_database_offers_no_execute(url, connect):
    db = connect(url).enable("execute")

    assert [one.name for one in db.actions() if db.offers(one)] == ["query"]
    with pytest.raises(NotDone, match="read-only"):
        db.execute("DELETE FROM orders")


def test_a_result_past_a_limit_is_an_error_and_is_never_cut(url, connect):
    assert len(connect(url, max_rows=3).query("SELECT * FROM orders")) == 3
    with pytest.raises(NotDone, match="more than 2 rows"):
        connect(url, max_rows=2).query("SELECT * FROM orders")
    with pytest.raises(NotDone, match="more than 2,500 rows"):
        connect(url, max_rows=2500).query(ENDLESS + "SELECT i FROM n")
    with pytest.raises(NotDone, match=r"stopped after 0\.2 seconds"):
        connect(url, timeout=0.2).query(ENDLESS + "SELECT max(i) FROM n")


@pytest.mark.parametrize(
    ("sql", "params", "cause"),
    [
        ("SELECT o.id, c.id FROM orders o, customers c", None, "two columns named 'id'"),
        ('SELECT "totl" FROM orders', None, "totl"),
        ("SELECT :name", {"nme": 1}, "parameter :name.*Did you mean 'nme'"),
        ("SELECT 1 WHERE 1 IN :ids", {"ids": "12"}, "must be a list"),
        ("SELECT 1 WHERE 1 IN (:ids)", {"ids": [1, 2]}, "with no brackets"),
        ("SELECT 'open", None, "not closed"),
        (" ; -- nothing", None, "empty"),
        ("SELECT :x", {"x": "\ud800"}, "surrogate"),
    ],
)
def test_a_faulty_query_says_why(db, sql, params, cause):
    with pytest.raises(NotDone, match=cause):
        db.query(sql, params)


@pytest.mark.parametrize(
    ("sql", "params"),
    [
        ("CREATE TABLE notes (id INTEGER); INSERT INTO customers VALUES (3, 'Oak'), (4, 'Elm')", None),
        ("INSERT INTO customers VALUES (:id, :name)", [{"id": 3, "name": "Oak"}, {"id": 4, "name": None}]),
        ("INSERT INTO customers VALUES (:id, :name)", [{"id": 3, "name": "Oak"}, {"id": 4}]),
        ("INSERT INTO customers VALUES (3, 'Oak'); COMMIT; INSERT INTO customers VALUES (4, 'Elm')", None),
        ("INSERT INTO customers VALUES (3, 'Oak'); INSERT INTO orders (id, customer) VALUES (9, 99)", None),
    ],
)
def test_a_write_that_fails_leaves_nothing_behind(db, sql, params):
    with pytest.raises(NotDone):
        db.execute(sql, params)

    assert names(db) == ["Acme", "Elm"]
    assert db.execute("CREATE TABLE notes (id INTEGER)") == 0


def test_a_commit_that_the_database_refuses_is_not_in_doubt(db):
    db.execute("CREATE TABLE notes (customer INTEGER REFERENCES customers (id) DEFERRABLE INITIALLY DEFERRED)")

    with pytest.raises(NotDone, match="Nothing was changed"):
        db.execute("INSERT INTO notes VALUES (99)")
    assert db.query("SELECT * FROM notes") == []


def test_a_write_counts_its_rows_or_returns_them(db):
    insert = "INSERT INTO orders (id, total) VALUES (:id, 1.5) RETURNING id, total"

    assert db.execute("UPDATE orders SET customer = 2 WHERE id < :n; DELETE FROM orders WHERE id = :n", {"n": 3}) == 3
    assert db.execute("WITH old AS (SELECT 1 AS id) DELETE FROM orders WHERE id IN (SELECT id FROM old)") == 1
    assert db.execute("INSERT INTO orders (id) VALUES (:id)", []) == 0
    rows = db.execute(insert, [{"id": 7}, {"id": 8}])
    assert [(row["id"], str(row["total"])) for row in rows] == [(7, "1.50"), (8, "1.50")]


def test_a_returning_clause_that_feeds_another_write_gives_no_rows(postgres, connect):
    db, moved = connect(postgres, read_only=False), "WITH moved AS (DELETE FROM orders WHERE id = :id RETURNING id) "

    assert db.execute(moved + "INSERT INTO customers SELECT id, 'Oak' FROM moved", {"id": 3}) == 1
    assert db.execute(moved + "SELECT id FROM moved", {"id": 2}) == [{"id": 2}]


def test_a_decimal_in_json_is_a_number_and_bytes_are_refused(db):
    assert db.query("SELECT :j AS j", {"j": {"price": Decimal("1.10")}}) == [{"j": '{"price": 1.10}'}]
    with pytest.raises(NotDone, match=":j cannot be sent as JSON"):
        db.query("SELECT :j AS j", {"j": {"file": b"x"}})


def test_postgres_takes_a_list_as_json_or_as_an_array_as_its_column_needs(postgres, connect):
    db = connect(postgres, read_only=False)
    db.execute("CREATE TABLE t (n INTEGER, data JSONB, tags TEXT[])")
    lists = [None, [], ["a", "b"], [1, Decimal("0.10")], [{"a": [None]}], [[{"a": 1}]]]

    db.execute(
        "INSERT INTO t VALUES (:n * :n, :data, :tags)",
        [{"n": n, "data": one, "tags": []} for n, one in enumerate(lists)],
    )

    assert db.query("SELECT data, tags FROM t ORDER BY n") == [{"data": one, "tags": []} for one in lists]
    assert db.query("SELECT n FROM t WHERE :x IS NULL OR data @> :x AND n IN :n", {"x": ["b"], "n": [4]}) == [{"n": 4}]
    assert db.query("SELECT cardinality(:x) AS n", {"x": [1, 2]}) == [{"n": 2}]


def test_postgres_gives_an_array_of_an_enum_as_a_list(postgres, connect):
    db = connect(postgres, read_only=False)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(db.query, ["SELECT pg_sleep(0.1)"] * 3))  # which opens several connections
    db.execute("CREATE TYPE size AS ENUM ('small', 'very large')")

    assert db.query("SELECT enum_range(NULL::size) AS sizes") == [{"sizes": ["small", "very large"]}]


def test_a_temporary_table_or_a_setting_ends_with_its_call(db):
    assert db.execute("CREATE TEMP TABLE orders (id INTEGER); INSERT INTO orders VALUES (9)") == 1

    assert len(db.query("SELECT id FROM orders")) == 3
    with pytest.raises(NotDone, match="one call only"):
        db.execute("SET search_path TO archive")


@pytest.mark.parametrize(
    ("first", "cause"), [("", "rows of notes"), ("PRAGMA foreign_keys = OFF;", "cannot be switched off")]
)
def test_making_a_sqlite_table_anew_never_empties_another(sqlite, connect, first, cause):
    db = connect(sqlite, read_only=False)
    db.execute("CREATE TABLE notes (id INTEGER REFERENCES Orders ON DELETE CASCADE); INSERT INTO notes VALUES (1)")

    with pytest.raises(NotDone, match=cause):
        db.execute(
            f"{first} CREATE TABLE new AS SELECT * FROM orders; DROP TABLE orders; ALTER TABLE new RENAME TO orders"
        )

    assert db.query("SELECT id FROM notes") == [{"id": 1}]
    assert db.execute("PRAGMA foreign_keys = ON; DROP TABLE notes; DROP TABLE orders") == 0


def test_writes_from_many_threads_all_land(db):
    with ThreadPoolExecutor(20) as threads:
        list(threads.map(db.execute, ["UPDATE orders SET total = total + 1 WHERE id = 3"] * 40))

    assert db.query("SELECT total FROM orders WHERE id = 3") == [{"total": 12040}]


def test_a_script_that_was_saved_with_a_byte_order_mark_runs_as_one_without(db):
    assert db.execute("\ufeffUPDATE orders SET total = total + 0.2 - 0.3 WHERE id = 1;\r\n") == 1
    assert db.query("SELECT id FROM orders WHERE total = 0") == [{"id": 1}]


def test_a_sqlite_file_that_another_program_holds_is_said_to_be_locked(sqlite, connect):
    db = connect(sqlite, read_only=False, timeout=0.2)

    with closing(sqlite3.connect(db.url)) as other, pytest.raises(NotDone, match="database is locked"):
        other.execute("BEGIN IMMEDIATE")
        db.execute("DELETE FROM orders")


def test_a_sqlite_trigger_is_one_statement(sqlite, connect):
    db = connect(sqlite, read_only=False)
    db.execute(
        "CREATE TRIGGER t AFTER INSERT ON orders BEGIN INSERT INTO customers VALUES (new.id, 'Oak'); END;"
        "INSERT INTO orders (id) VALUES (9)"
    )

    assert names(db) == ["Acme", "Elm", "Oak"]


def test_sqlite_reaches_no_other_file(sqlite, connect, tmp_path):
    for sql in ("ATTACH :file AS other", "VACUUM INTO :file"):
        with pytest.raises(NotDone):
            connect(sqlite, read_only=False).execute(sql, {"file": str(tmp_path / "other.db")})

    assert not (tmp_path / "other.db").exists()


def test_the_overview_gives_the_schema_and_no_row(db):
    db.execute('CREATE VIEW "Large orders" AS SELECT id FROM orders WHERE total > 100')

    overview = db.overview().lower().replace(" ", "")

    assert "orders(" in overview and "totalnumeric(12,2),daydate" in overview
    assert "referencescustomers(id)" in overview and '"largeorders"(idinteger)' in overview
    assert "acme" not in overview


def test_the_overview_of_a_large_or_odd_schema_names_every_table(tmp_path, connect):
    with closing(sqlite3.connect(tmp_path / "odd ?#%.db")) as raw:
        raw.executescript(
            "BEGIN; CREATE TABLE a (x, y MONEY(5), z INT(11)); CREATE VIEW broken AS SELECT * FROM gone;"
            + "".join(f"CREATE TABLE t{n} (first_column TEXT, second_column TEXT, third TEXT);" for n in range(300))
            + "COMMIT"
        )

    overview = connect(tmp_path / "odd ?#%.db").overview()

    assert len(overview) < 13_000 and all(f"t{n}" in overview for n in range(300))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("missing.db", "There is no database file"),
        ("notes.txt", "not a database"),
        ("sqlite://", "in memory"),
        ("mysql+pymysql://ann:hunter2@127.0.0.1/shop", "not 'mysql'"),
        ("postgresql://ann:hunter2@x@127.0.0.1/shop", "Percent-encode"),
        ("postgresql://ann:hunter2@127.0.0.1:port/shop", "cannot be read"),
        ("host=127.0.0.1 password=hunter2", "as a URL"),
    ],
)
def test_a_wrong_url_says_why_without_its_password(url, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("Some notes, which are long enough to be read as a header. " * 5)

    with pytest.raises(NotDone, match=cause) as raised:
        SQL(url=url).query("SELECT 1")

    assert "hunter2" not in str(raised.value)
    assert not (tmp_path / "missing.db").exists()
