"""Decimals stay exact, also in SQLite, which computes with floats."""

import random
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from langur import Langur
from langur.errors import NotDone, PlanError


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT total AS x FROM orders WHERE id = 3", "12000.00"),
        ("SELECT *, total AS x FROM orders WHERE id = 1", "0.10"),
        ("SELECT SUM(o.total) AS x FROM orders o JOIN customers c ON c.id = o.customer WHERE name = 'Acme'", "0.30"),
        ("SELECT total * 3 AS x FROM orders WHERE id = 1", "0.30"),
        ("WITH a AS (SELECT total FROM orders WHERE id < 3) SELECT COALESCE(MAX(total), 0) AS x FROM a", "0.20"),
        ("SELECT SUM(total) OVER (ORDER BY id ROWS 1 PRECEDING) AS x FROM orders ORDER BY id DESC", "12000.20"),
        ("SELECT ROUND(SUM(total), 2) AS x FROM orders", "12000.30"),
        ("SELECT AVG(total) AS x FROM orders WHERE id < 3", "0.15"),
        ("SELECT ROUND(AVG(ABS(total)) * 1.2 / 2, 2) AS x FROM orders WHERE id < 3", "0.09"),
        ("SELECT CASE WHEN id = 1 THEN total ELSE 0 END AS x FROM orders ORDER BY id", "0.10"),
        ("SELECT total - mod(total, 7) - 11998 AS x FROM orders WHERE id = 3 AND mod(total, 7) > 0", "0"),
        ("SELECT ROUND(total + 2.575, 2) - ROUND(total * 10.05, 2) AS x FROM orders WHERE id = 1", "1.67"),
        ("SELECT MIN(total) AS x FROM orders WHERE id < 3 GROUP BY customer HAVING AVG(total) = 0.15", "0.10"),
        ("SELECT total % 1 AS x FROM orders WHERE total % 1 <> 0 ORDER BY id", "0.10"),
        ("SELECT 1+total*3%0.07/2-id%2-mod(total*3, 0.1) AS x FROM orders WHERE id = 1", "0.01"),
        ("SELECT -total % 0.07 % 0.02 AS x FROM orders WHERE id = 1", "-0.01"),
        ("SELECT (SELECT MIN(total) FROM orders) AS x", "0.10"),
        ("SELECT total AS x FROM orders WHERE id = 1 UNION ALL SELECT total FROM orders WHERE id = 1", "0.10"),
    ],
)
def test_decimals_stay_exact(db, sql, expected):
    value = db.query(sql)[0]["x"]

    assert type(value) is Decimal and value == Decimal(expected)


def test_a_sum_of_many_amounts_is_exact(db):
    generator = random.Random(2)
    rows = [{"id": id, "total": Decimal(generator.randrange(10**8)) / 100} for id in range(10, 5010)]

    assert db.execute("INSERT INTO orders (id, total) VALUES (:id, :total)", rows) == 5000
    assert db.query("SELECT id, total FROM orders WHERE id >= 10 ORDER BY id") == rows
    assert db.query("SELECT SUM(total) AS x FROM orders WHERE id >= 10") == [{"x": sum(row["total"] for row in rows)}]


def test_arithmetic_on_decimal_columns_agrees_with_decimal(db):
    generator = random.Random(4)
    db.execute("CREATE TABLE t (a NUMERIC(10, 2), b DECIMAL(10, 2), n INTEGER); INSERT INTO t VALUES (0, 0, 0)")

    def expression(depth):
        if not depth:
            return generator.choice(["a", "b", "a*n", "b / 4", "abs(a)", "b*0.3", "(-a)"])
        text = expression(depth - 1) + generator.choice(["+", "-", " - ", "\n+ "]) + expression(depth - 1)
        return generator.choice([text, f"({text})", f"({text})*n"])

    for _ in range(60):
        a = Decimal(generator.randrange(10**7)) / generator.choice([1, 100])
        row = {"a": a, "b": a - Decimal(generator.randrange(30)) / 10, "n": generator.randrange(9)}
        text = expression(generator.randrange(3))
        expected = eval(f"({text.replace('0.3', 'third')})", {**row, "third": Decimal("0.3")})
        db.execute("UPDATE t SET a = :a, b = :b, n = :n", row)

        assert db.query(f"SELECT {text} AS x FROM t WHERE {text}=:from", {"from": expected}) == [{"x": expected}], text


def test_a_balance_that_is_paid_off_is_zero(db):
    db.execute("INSERT INTO orders (id, total) VALUES (4, 0.8)")
    db.execute("UPDATE orders SET total = total - :paid WHERE id = 4", [{"paid": Decimal(one)} for one in (".7", ".1")])

    assert db.query("SELECT id / 3 AS n FROM (SELECT id, total AS owed FROM orders) o WHERE owed = 0") == [{"n": 1}]


def test_sqlite_s_replace_computes_in_decimal(sqlite, connect):
    db = connect(sqlite, read_only=False)
    db.execute("REPLACE INTO orders (id, total) SELECT id, total + 0.2 - 0.3 FROM orders WHERE id = 1")

    assert db.query("SELECT id FROM orders WHERE total = 0") == [{"id": 1}]


def test_sql_that_cannot_be_followed_never_computes_decimals_as_floats(sqlite, connect):
    db, odd = connect(sqlite, read_only=False), "WHERE CAST(id AS UNSIGNED BIG INT) = 1"
    with pytest.raises(NotDone, match="decimal columns for floats"):
        db.query(f"SELECT total + 0.2 FROM orders {odd}")
    with pytest.raises(NotDone, match="decimal columns for floats"):
        db.execute(f"UPDATE orders SET total = total + 0.2 {odd}")
    with pytest.raises(NotDone, match="syntax error"):
        db.query("SELECT total + FROM orders")

    assert db.execute(f"UPDATE orders SET total = 5 {odd}") == 1
    assert db.query(f"SELECT id FROM orders {odd}") == [{"id": 1}]


def test_a_sqlite_view_computes_in_decimal(sqlite, connect):
    db = connect(sqlite, read_only=False)
    db.execute("CREATE VIEW IF NOT EXISTS owed AS SELECT id, total + 0.2 - 0.3 AS rest FROM orders -- a note")
    db.execute('CREATE VIEW "Paid off" (n) AS SELECT id FROM owed WHERE rest = 0')
    db.execute("CREATE VIEW plain AS SELECT id, total FROM orders")

    assert db.query('SELECT * FROM "Paid off" WHERE n < :n', {"n": 3}) == [{"n": 1}]
    assert db.query("WITH a AS (SELECT rest * 3 AS x FROM owed WHERE id = 2) SELECT x FROM a") == [
        {"x": Decimal("0.3")}
    ]
    with pytest.raises(NotDone, match="view owed as floats"):
        db.query("WITH orders AS (SELECT 1 AS id, 5 AS total) SELECT * FROM owed")
    with pytest.raises(NotDone, match="view owed as floats"):
        db.execute("DELETE FROM orders WHERE id IN (SELECT id FROM owed WHERE rest = 0)")
    assert db.execute("DELETE FROM orders WHERE id IN (SELECT id FROM plain WHERE total > 100)") == 1


def test_a_sqlite_column_without_a_name_is_called_by_its_text(sqlite, connect):
    rows = connect(sqlite).query("SELECT total-1, total%7, round(total / 7 + id, 1) FROM orders WHERE id = 3")

    assert rows == [{"total-1": 11999, "total%7": 2, "round(total / 7 + id, 1)": Decimal("1717.3")}]


def test_sqlite_is_not_given_a_decimal_that_it_would_round(sqlite, connect):
    with pytest.raises(NotDone, match="15 digits"):
        connect(sqlite, read_only=False).execute("UPDATE orders SET total = :x", {"x": Decimal("1234567890123456.78")})


def test_a_whole_decimal_is_text_without_a_point_and_divides_exactly(db):
    assert db.execute("INSERT INTO customers VALUES (3, :n) RETURNING name", {"n": Decimal(12345)}) == [
        {"name": "12345"}
    ]
    assert db.query("SELECT id / :n AS x FROM customers WHERE id = 3", {"n": Decimal(2)}) == [{"x": 1.5}]


def test_text_in_a_sqlite_decimal_column_is_named_as_the_cause(sqlite, connect):
    db = connect(sqlite, read_only=False)
    db.execute("INSERT INTO orders (id, total) VALUES (4, '')")

    for value in ("SUM(total)", "ROUND(total, 1)"):
        with pytest.raises(NotDone, match="is not a number"):
            db.query(f"SELECT {value} FROM orders")


def test_postgres_keeps_long_decimals_months_and_json(postgres, connect):
    long = Decimal("12345678901234567890.123456789")
    sql = "SELECT :n::numeric AS n, interval '1 month' AS i, int4range(1, 3) AS r, :j::jsonb AS j, 2 = ANY(:a) AS a"

    rows = connect(postgres).query(sql, {"n": long, "j": {"price": 0.1}, "a": [1, 2]})

    assert rows == [{"n": long, "i": "1 mon", "r": "[1,3)", "j": {"price": Decimal("0.1")}, "a": True}]


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE orders SET total = id * :price WHERE id = 3",
        "INSERT INTO orders VALUES (4, 1, :price * 3, NULL)",
        "INSERT INTO orders (total, id) SELECT id * :price, 4 FROM orders WHERE id = 3",
        "INSERT INTO orders (id) VALUES (3) ON CONFLICT (id) DO UPDATE SET total = :price + 0.2",
    ],
)
def test_what_is_computed_for_a_decimal_column_is_exact(db, sql):
    db.execute(sql, {"price": Decimal("0.1")})

    assert db.query("SELECT total FROM orders WHERE total = 0.3") == [{"total": Decimal("0.3")}]


def test_what_is_computed_from_a_decimal_and_a_parameter_is_a_decimal(db):
    (row,) = db.query("SELECT total - :paid AS rest FROM orders WHERE id = 2", {"paid": Decimal("0.1")})

    assert repr(row["rest"]) == "Decimal('0.10')"


def test_a_table_that_is_made_from_a_query_gets_exact_values(db):
    db.execute("CREATE TABLE rests AS SELECT id, total + 0.2 - 0.3 AS rest FROM orders")

    assert db.query("SELECT id FROM rests WHERE rest = 0") == [{"id": 1}]


LEDGER = """
CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance DECIMAL(10, 2), updated_at TEXT);
CREATE TABLE payments (amount DECIMAL(10, 2), customer INTEGER REFERENCES customers (id) ON DELETE CASCADE);
CREATE TABLE log (note TEXT, amount DECIMAL(10, 2));
INSERT INTO accounts VALUES (1, 0.8, NULL);
INSERT INTO customers VALUES (3, 'Oak');
CREATE TRIGGER first AFTER INSERT ON payments BEGIN INSERT INTO log VALUES ('first', NEW.amount); END;
CREATE TRIGGER "Pay" AFTER INSERT ON payments BEGIN
    SELECT CASE WHEN balance - NEW.amount < 0 THEN RAISE(ABORT, 'overdrawn') END FROM accounts;
    UPDATE accounts SET balance = balance - NEW.amount; -- a note
    INSERT INTO log VALUES ('second', NULL);
END;
CREATE TRIGGER third AFTER INSERT ON payments BEGIN INSERT INTO log VALUES ('third', NULL); END;
CREATE TRIGGER refund AFTER DELETE ON payments BEGIN UPDATE accounts SET balance = balance + OLD.amount; END;
CREATE TRIGGER settled AFTER UPDATE OF balance ON accounts WHEN NEW.balance + 0.1 + 0.2 = 0.3 BEGIN
    UPDATE accounts SET updated_at = 'settled';
END
"""
PAY = "INSERT INTO payments VALUES (:amount, 3)"


@pytest.fixture
def ledger(sqlite, connect):
    db = connect(sqlite, read_only=False)
    db.execute(LEDGER)
    return db


def test_sqlite_s_triggers_compute_in_decimal(ledger):
    ledger.execute(PAY, [{"amount": Decimal("0.7")}, {"amount": Decimal("0.1")}])
    assert ledger.query("SELECT updated_at FROM accounts WHERE balance = 0") == [{"updated_at": "settled"}]

    with pytest.raises(NotDone, match="overdrawn"):
        ledger.execute(PAY, {"amount": Decimal("0.01")})
    ledger.execute("DELETE FROM customers WHERE id = 3")  # which reaches a trigger through a foreign key
    assert ledger.query("SELECT id FROM accounts WHERE balance = 0.8") == [{"id": 1}]


def test_other_programs_find_the_triggers_as_they_were_and_in_their_order(ledger):
    def pay_and_look(execute):
        execute("DELETE FROM log; INSERT INTO payments VALUES (0.1, 3); CREATE TABLE t (x); DROP TABLE t;")
        triggers = ledger.query("SELECT sql FROM sqlite_master WHERE type = 'trigger' ORDER BY name")
        return triggers, ledger.query("SELECT * FROM log")

    with closing(sqlite3.connect(ledger.url)) as other:
        before = pay_and_look(other.executescript)
        with pytest.raises(NotDone, match="overdrawn"):
            ledger.execute(PAY, {"amount": 5})
        ledger.execute(PAY, {"amount": 0})

        assert pay_and_look(ledger.execute) == pay_and_look(other.executescript) == before


def test_a_write_that_fires_no_arithmetic_on_decimals_leaves_the_schema_alone(ledger):
    ledger.execute("""CREATE TRIGGER audit AFTER UPDATE ON orders BEGIN
        INSERT INTO log VALUES (datetime('now'), OLD.total); UPDATE accounts SET id = id + 0; END""")
    version = ledger.query("SELECT * FROM pragma_schema_version")

    assert ledger.execute("UPDATE orders SET total = 1 WHERE id = 1") == 1
    assert ledger.query("SELECT amount FROM log") == [{"amount": Decimal("0.1")}]
    assert ledger.query("SELECT * FROM pragma_schema_version") == version


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("UPDATE accounts SET balance = balance - CAST(1 AS UNSIGNED BIG INT)", "cannot follow the trigger odd"),
        ("UPDATE accounts SET balance = (SELECT rest FROM owed)", "trigger odd uses the view owed"),
    ],
)
def test_a_trigger_that_cannot_be_made_exact_stops_only_the_plans_that_fire_it(ledger, body, cause):
    ledger.execute("CREATE VIEW owed AS SELECT total - 0.1 AS rest FROM orders")
    ledger.execute(f"CREATE TRIGGER odd AFTER DELETE ON log BEGIN {body}; END")

    assert ledger.execute("INSERT INTO log VALUES ('a', 1)") == 1
    with pytest.raises(PlanError, match=cause):
        Langur(plan="sql.execute('DELETE FROM log WHERE amount = 1')").use(ledger).run()


@pytest.mark.parametrize("kind", ["VIRTUAL", "STORED"])
def test_sqlite_s_generated_columns_are_read_in_decimal(sqlite, connect, kind):
    db = connect(sqlite, read_only=False)
    db.execute(f"""CREATE TABLE Lines (
        Rest DECIMAL(10, 2) AS (total - paid) {kind}, price DECIMAL(10, 2), n INTEGER CHECK (n > 0), paid NUMERIC,
        total DECIMAL(10, 2) GENERATED ALWAYS AS (price * n) {kind}, is_paid AS (rest = 0), twice AS (n * 2));
        CREATE VIEW settled AS SELECT n FROM lines WHERE is_paid;
        INSERT INTO lines VALUES (0.1, 3, 0.3), (0.1, 4, 0.3)""")

    (row,) = db.query("SELECT * FROM lines l WHERE l.total = 0.3")
    assert {name: str(value) for name, value in row.items()} == {
        "Rest": "0.00",
        "price": "0.10",
        "n": "3",
        "paid": "0.3",
        "total": "0.30",
        "is_paid": "1",
        "twice": "6",
    }
    assert db.query("SELECT * FROM settled") == [{"n": 3}]
    db.execute("CREATE VIRTUAL TABLE notes USING fts5(note); INSERT INTO notes VALUES ('paid')")
    assert db.query("SELECT n FROM lines, notes WHERE rest = 0 AND notes MATCH 'paid'") == [{"n": 3}]
    assert db.execute("UPDATE lines SET n = 5 WHERE twice = 8") == 1
    with pytest.raises(NotDone, match=r"generated column lines\.rest as floats"):
        db.execute("WITH one AS (SELECT 1) DELETE FROM lines WHERE rest = 0")


def test_a_sqlite_check_in_floats_never_drops_a_right_row_unseen(sqlite, connect):
    db, row = connect(sqlite, read_only=False), {"net": Decimal("0.1"), "tax": Decimal("0.2")}
    db.execute("""CREATE TABLE bills (net NUMERIC, tax NUMERIC, gross NUMERIC, CHECK (net + tax = gross));
        CREATE TABLE plain (net NUMERIC CHECK (net > -1), n INTEGER CHECK (n + 1 > 0));
        CREATE TRIGGER t AFTER DELETE ON plain BEGIN INSERT OR IGNORE INTO bills VALUES (0.1, 0.2, 0.3); END""")

    with pytest.raises(NotDone, match="CHECK of bills in floats"):
        db.execute("INSERT OR IGNORE INTO bills VALUES (:net, :tax, :net + :tax)", row)
    with pytest.raises(NotDone, match="CHECK of bills in floats"):
        db.execute("DELETE FROM plain")
    with pytest.raises(NotDone, match=r"net \+ tax = gross. SQLite computes a CHECK in floats"):
        db.execute("INSERT INTO bills VALUES (:net, :tax, :net + :tax) ON CONFLICT DO NOTHING", row)
    assert db.execute("INSERT OR IGNORE INTO plain VALUES (:net, 1)", row) == 1
