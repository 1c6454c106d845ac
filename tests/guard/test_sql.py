import subprocess
import sys

import pytest

from langur.guard.commands import judge_sql

DESTRUCTIVE = [
    "DROP TABLE users",
    "drop/**/table users",
    "select 1; -- note\nDrop Database app",
    "drop owned by ada",
    "TRUNCATE users",
    "truncate table a, b",
    "DELETE FROM users WHERE id = 1",
    "WITH gone AS (DELETE FROM users RETURNING *) SELECT * FROM gone",
    "UPDATE users SET admin = true",
    "UPDATE users SET admin = true WHERE id = 1 OR (1 = 1)",
    "UPDATE users SET admin = true WHERE id = id",
    "ALTER TABLE users DROP COLUMN name",
    "EXPLAIN ANALYZE DELETE FROM users",
    "CREATE OR REPLACE TABLE users AS SELECT 1",
    "INSERT OVERWRITE TABLE users SELECT 1",
    "MERGE INTO a USING b ON a.id = b.id WHEN MATCHED THEN DELETE",
    r"SELECT 'a\'; DROP TABLE users; --'",
    r"SELECT 'a\''; DROP TABLE users; -- '",
    r"SELECT 'a\'; DROP TABLE users; SELECT '",
    "SELECT 1 /*!; DROP TABLE users */",
    "DO $$ BEGIN DROP TABLE users; END $$",
    "SELECT dblink_exec('DROP TABLE users')",
    "EXEC('DROP TABLE users')",
    "SELECT 1 DROP TABLE users",
]
HARMLESS = [
    "SELECT * FROM log WHERE note = 'DROP TABLE users' -- DELETE FROM log",
    'SELECT truncate(price, 2), "drop", deleted_at FROM `items` WHERE id = ?',
    "SELECT a::int FROM t WHERE b = $1 UNION SELECT 2",
    "BEGIN; INSERT INTO t VALUES (:a); UPDATE t SET a = 2 WHERE id = 1; COMMIT",
    "INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET a = 1",
    "CREATE TABLE t (id int REFERENCES u (id) ON DELETE CASCADE)",
    "ALTER TABLE t ADD COLUMN a text",
    "EXPLAIN QUERY PLAN SELECT 1",
    "PRAGMA table_info(t)",
    "SHOW TABLES",
    "",
]


@pytest.mark.parametrize("sql", DESTRUCTIVE)
def test_destructive_sql_asks_and_is_blocked_by_the_strict_rules(sql):
    assert (judge_sql(sql).verdict, judge_sql(sql, strict=True).verdict) == ("ask", "block")
    assert judge_sql(sql, maybe=True).verdict == "ask"


@pytest.mark.parametrize("sql", HARMLESS)
def test_mentions_and_ordinary_sql_pass(sql):
    assert judge_sql(sql).verdict == "allow"


@pytest.mark.parametrize(
    "sql",
    ["CALL purge()", "GRANT ALL ON t TO x", "not sql at all", "SELECT " + "(" * 5000, "EXPLAIN " * 2_000],
    ids=len,
)
def test_what_cannot_be_judged_asks_and_is_not_logged(sql, caplog):
    assert judge_sql(sql).verdict == "ask"
    assert caplog.records == []


def test_the_strict_rules_ask_about_any_write():
    assert judge_sql("INSERT INTO t VALUES (1)", strict=True).verdict == "ask"
    assert judge_sql("SELECT 1", strict=True).verdict == "allow"


def test_a_question_about_sql_is_not_sql():
    for query in ["how to drop table in postgres", "truncate a string in python", "delete from a list while iterating"]:
        assert judge_sql(query, maybe=True).verdict == "allow"


def test_a_search_query_is_allowed_without_loading_a_parser():
    script = """
import sys
from langur.guard.commands import judge_sql
for query in ["delete old emails", "drop shipping", "update my address"]:
    assert judge_sql(query, maybe=True).verdict == "allow"
assert not {"sqlglot", "tree_sitter"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
