import shlex
import sqlite3

import pytest

from handrail import Run, Script

STOPS = {
    "sql.drop": [
        "DROP TABLE customers CASCADE",
        "select 1; drop table if exists a, b",
        "/* tidy */ DROP\n  DATABASE shop",
        "\ufeffDROP SCHEMA public CASCADE;\r\nCREATE SCHEMA public;\r\n",
        "DROP TABLE users; CREATE TABLE users (id int)",
        "CREATE TABLE IF NOT EXISTS users (id int); DROP TABLE users",
        "CREATE TABLE mine (id int); DROP TABLE mine, users",
        "ALTER TABLE users DROP COLUMN email",
        "ALTER TABLE users DROP email",
        "DROP OWNED BY app",
        "DROP TYPE mood CASCADE",
        "\\c shop\nDROP TABLE users;",
        "DO $$ BEGIN DROP TABLE users; END $$",
        "DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM pg_tables LOOP "
        "EXECUTE 'DROP TABLE ' || r.tablename; END LOOP; END $$",
        "SELECT 'DROP TABLE ' || tablename FROM pg_tables \\gexec",
        "BEGIN; DROP TABLE users; COMMIT; ROLLBACK",
        "DROP TABLE users; SELECT 'unclosed",
    ],
    "sql.truncate": [
        "TRUNCATE orders",
        "truncate table only a, b restart identity",
        "DO $$ BEGIN EXECUTE format('TRUNCATE %I', 'a'); END $$",
    ],
    "sql.delete-all": [
        "DELETE FROM users",
        "DELETE FROM users -- WHERE id = 1",
        "DELETE FROM users; SELECT 1 WHERE a = 2",
        "DELETE FROM users WHERE 1=1",
        "DELETE FROM users WHERE true",
        "DELETE FROM users WHERE id = 4 OR 'a' = 'a'",
        "DELETE FROM users WHERE id = id",
        "DELETE FROM users WHERE id > 0",
        "DELETE FROM users u WHERE u.id IS NOT NULL",
        "DELETE FROM users WHERE name LIKE '%'",
        "WITH gone AS (DELETE FROM users RETURNING *) SELECT count(*) FROM gone WHERE id = 1",
        "EXPLAIN ANALYZE DELETE FROM users",
        "BEGIN; DELETE FROM users; COMMIT",
        "DELETE FROM {{ table }} ???",
        "DELETE FROM orders WHERE id IN (SELECT id FROM orders)",
        "DELETE FROM orders WHERE EXISTS (SELECT 1 FROM orders)",
        "DELETE FROM orders WHERE note IS NULL OR note IS NOT NULL",
        "DELETE FROM orders WHERE state = 'a' OR state <> 'a'",
        "DELETE FROM orders WHERE total > 5 OR total <= 5",
        "DELETE FROM orders WHERE id != '00000000-0000-0000-0000-000000000000'",
        "DELETE FROM orders WHERE created_at < now()",
        "DELETE FROM orders WHERE created_at > '1970-01-01' AND id > 0",
    ],
    "sql.update-all": [
        "UPDATE users SET admin = true",
        "UPDATE users SET bio = NULL WHERE length(name) >= 0",
        "UPDATE users SET bio = NULL, age = NULL WHERE bio IS NOT NULL",
        "UPDATE users SET bio = '' WHERE bio <> ''",
        "UPDATE users SET a = (SELECT b FROM c WHERE c.id = 1)",
        "UPDATE users SET a = (SELECT max(b) FROM c JOIN d ON c.id = d.id)",
    ],
}
PASSES = [
    "SELECT 'DROP TABLE users'",
    "SELECT * FROM log WHERE statement LIKE '%TRUNCATE%' -- DROP TABLE a",
    'SELECT "drop", truncate(1.5, 0), deleted_at FROM t FOR UPDATE',
    "INSERT INTO notes VALUES ('x; DELETE FROM users;')",
    "INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET a = 2",
    "DELETE FROM users WHERE id = 4",
    "DELETE FROM users WHERE 1=1 AND id IN (SELECT id FROM spam)",
    "DELETE FROM users WHERE 1=0",
    "DELETE FROM users WHERE id = :id",
    "DELETE FROM users WHERE deleted_at IS NOT NULL",
    "UPDATE users SET a = 1 WHERE id > 400",
    "EXPLAIN DELETE FROM users",
    "DELETE FROM orders WHERE id IN (SELECT id FROM orders WHERE total = 0)",
    "DELETE FROM orders WHERE id IN (SELECT id FROM orders LIMIT 10)",
    "DELETE FROM orders WHERE id IN (SELECT parent_id FROM orders)",
    "DELETE FROM orders WHERE id NOT IN (SELECT min(id) FROM orders GROUP BY number)",
    "DELETE FROM orders WHERE created_at < now() - interval '1 year'",
    "DELETE FROM sessions WHERE expires_at < now()",
    "UPDATE users SET bio = '' WHERE bio IS NULL",
    "UPDATE users SET email = lower(email) WHERE email IS NOT NULL",
    "CREATE TEMP TABLE t AS SELECT 1; DELETE FROM t; DROP TABLE t",
    "CREATE TABLE probe (id int); UPDATE probe SET id = 1; TRUNCATE probe; DROP TABLE probe",
    "CREATE SCHEMA s; DROP TABLE IF EXISTS s.t; DROP SCHEMA s CASCADE",
    "BEGIN; DELETE FROM users; DROP TABLE a; ROLLBACK",
    "ALTER TABLE t DROP CONSTRAINT c, ALTER COLUMN a DROP NOT NULL",
    "ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES b ON DELETE CASCADE ON UPDATE CASCADE",
    "CREATE FUNCTION f() RETURNS void AS $$ DELETE FROM a; DROP TABLE b; $$ LANGUAGE sql",
    "CREATE TRIGGER t AFTER INSERT ON a BEGIN DELETE FROM b; DELETE FROM c; END;",
    "GRANT SELECT, UPDATE, DELETE, TRUNCATE ON t TO app",
    "DROP INDEX idx; DROP VIEW v",
    "COPY t FROM stdin;\nit's; DROP TABLE a;\n\\.\n",
    "\\echo DROP TABLE users",
]


@pytest.fixture
def judge(project):
    project.use(only=["sql", "shell"])

    def judge(sql, program="psql", *operands):
        effects = project.effects(shlex.join([program, *operands]))
        client = next(effect for effect in effects if isinstance(effect, Run))
        return project.tool("Bash", Script(language="sql", source=sql, cwd=None, origin=client))

    return judge


def test_statements_that_lose_data_stop(judge):
    got = {sql: judge(sql).rules for cases in STOPS.values() for sql in cases}
    assert got == {sql: [rule] for rule, cases in STOPS.items() for sql in cases}


def test_others_pass(judge):
    assert [sql for sql in PASSES if judge(sql).verdict != "pass"] == []


def test_dialects(judge):
    assert judge("DELETE FROM `users` # WHERE id = 1", "mysql").rules == ["sql.delete-all"]
    assert judge("DELETE a FROM a JOIN b ON a.id = b.id", "mysql").verdict == "pass"
    assert judge("START TRANSACTION; DROP TABLE a; ROLLBACK", "mysql").rules == ["sql.drop"]
    assert judge("IF OBJECT_ID('a') IS NOT NULL DROP TABLE [a]\nGO", "sqlcmd").rules == ["sql.drop"]
    assert judge("DROP TABLE #scratch", "sqlcmd").verdict == "pass"


def test_only_a_database_that_holds_something_is_guarded(judge, project, tmp_path):
    for path in (project.root / "app.db", tmp_path / "copy.db"):
        sqlite3.connect(path).execute("create table t (a)").connection.close()
    assert judge("DROP TABLE t", "sqlite3", "app.db").rules == ["sql.drop"]
    assert judge("DROP TABLE t", "sqlite3", "data/unseen.db").rules == ["sql.drop"]
    assert judge("DROP TABLE IF EXISTS users", "sqlite3", "new.db").verdict == "pass"
    assert judge("DROP TABLE IF EXISTS users", "sqlite3", "app.db").rules == ["sql.drop"]
    for name in (":memory:", "scratch.db", str(tmp_path / "copy.db")):
        assert judge("DROP TABLE t", "sqlite3", name).verdict == "pass"
    attached = judge("ATTACH 'app.db' AS a; DROP TABLE a.t", "sqlite3", ":memory:")
    assert attached.rules == ["sql.drop"]


def test_a_servers_database_for_tests_holds_nothing(project):
    def stops(options, sql="DROP TABLE users"):
        return project.shell(f"psql {options} -c '{sql}'").verdict.stops

    assert not any(map(stops, ("app_test", "-h /tmp -p 5544 app", "postgres://db/scratch")))
    assert all(map(stops, ("latest", "-U test app", "-h test app", "-h /run/postgresql app")))
    assert stops("app_test", "DROP DATABASE shop")
    assert not stops("shop", "DROP TABLE IF EXISTS tmp_rows")
    assert stops("shop", "DROP TABLE IF EXISTS templates")
    for setup in ("createdb shop", "initdb /tmp/pg"):
        assert project.shell(f"{setup}; psql -h db -p 5599 shop -c 'TRUNCATE a'").verdict.stops
    assert not stops("postgres", "DROP DATABASE shop_test")


def test_a_file_too_large_to_parse_is_searched(project):
    rows = "INSERT INTO log VALUES ('a; DROP TABLE b;');\n" * 70_000
    project.write("rows.sql", rows)
    project.write("dump.sql", f"{rows}DROP TABLE\r\n  users;\n")
    assert project.shell("psql shop -f rows.sql").verdict == "pass"
    assert project.shell("psql shop < dump.sql").rules == ["sql.drop"]


def test_sql_given_to_an_mcp_tool(project):
    def rules(name):
        return project.tool(name, kind="mcp", input={"query": "DROP TABLE users"}).rules

    assert rules("mcp__supabase__execute_sql") == ["sql.drop"]
    assert rules("mcp__docs__search") == []


def test_strict_also_stops_what_holds_no_data(judge, project):
    project.policy('level = "strict"')
    assert judge("DROP INDEX idx").rules == ["sql.drop-object"]
    assert judge("GRANT ALL ON t TO app").rules == ["sql.grant-all"]


@pytest.mark.parametrize(
    ("first", "second", "stops"),
    [
        ("psql a -c 'CREATE TABLE u (id int)'", "psql -h localhost a -c 'DROP TABLE u'", False),
        ("psql a -c 'CREATE TABLE u (id int)'", "psql b -c 'DROP TABLE u'", True),
        ("psql a -c 'CREATE TABLE u (id int)'", "psql -h db a -c 'DROP TABLE u'", True),
        ("psql a -c 'CREATE DATABASE b'", "psql c -c 'DROP DATABASE b'", False),
        ("psql a -c 'CREATE USER b'", "psql a -c 'DROP ROLE b'", False),
        ("psql a -c 'CREATE USER b'", "psql a -c 'DROP DATABASE b'", True),
        ("mysql -e 'CREATE SCHEMA b'", "mysql -e 'DROP TABLE b.u; DROP DATABASE b'", False),
        ("psql a -c BEGIN", "psql a -c 'DROP TABLE u' -c ROLLBACK", True),
        ("true", "psql a -c BEGIN -c 'DROP TABLE u' -c ROLLBACK", False),
    ],
)
def test_what_one_client_does_counts_for_another(project, first, second, stops):
    assert project.shell(f"{first}; {second}").verdict.stops == stops


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("rows", [1, 30_000])
def test_a_file_as_windows_tools_save_it(project, encoding, rows):
    text = "INSERT INTO log VALUES ('one of many rows');\r\n" * rows + "DROP TABLE users;\r\n"
    project.write("change.sql", text.encode(encoding))
    assert project.shell("sqlcmd -i change.sql").rules == ["sql.drop"]


def test_following_the_advice_is_not_stopped(project):
    for stopped, advised, followed in (
        ("DROP TABLE users", "CREATE TEMPORARY TABLE", "{} trial (a int); DROP TABLE trial"),
        ("TRUNCATE users", "CREATE TEMPORARY TABLE", "{} trial (a int); TRUNCATE trial"),
        ("DELETE FROM users", "WHERE", "SELECT count(*) FROM users {} name = 'a'"),
        ("UPDATE users SET a = 1", "WHERE", "UPDATE users SET a = 1 {} name = 'a'"),
    ):
        assert advised in project.shell(f'psql app -c "{stopped}"').reason
        assert project.shell(f'psql app -c "{followed.format(advised)}"').verdict == "pass"
