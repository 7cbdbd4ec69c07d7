"""Which findings fail a scan or stop a write, and which only warn."""

import pytest

from support.tokens import made_up, token

GENERIC = f'api_key = "{made_up("<a32>")}"\n'


def scanned(project, name, text):
    project.write(name, text)
    findings = project.cli("scan", "--json").data["findings"]
    return [(f["rule"].removeprefix("secrets."), f["verdict"]) for f in findings]


@pytest.mark.parametrize(
    "name",
    [
        "tests/test_api.py",
        "docs_src/a.py",
        "examples/client.js",
        "vendor/a/b.go",
        "samples/Client.java",
        "src/jvmTest/Client.kt",
        "Shop.Tests/Client.cs",
        ".yarn/releases/y.cjs",
    ],
)
def test_a_value_without_a_vendor_s_shape_only_warns_in_a_sample(project, name):
    assert project.propose(name, GENERIC).verdict == "warn"
    assert project.propose(name, f"{GENERIC}{token()}\n").verdict == "deny"
    assert scanned(project, name, GENERIC) == [("generic-api-key", "warn")]
    assert project.shell("git add -A && git commit -m x").verdict == "warn"


def test_the_same_value_stops_in_source_code(project):
    assert project.propose("src/client.py", GENERIC).verdict == "deny"
    assert project.propose("src/com/acme/samples/Latest.java", GENERIC).verdict == "deny"
    assert project.propose("chart/templates/secret.yaml", GENERIC).verdict == "deny"
    assert scanned(project, "src/client.py", GENERIC) == [("generic-api-key", "deny")]


def test_a_value_from_the_env_file_is_real_even_in_a_test(project):
    project.write(".env", GENERIC.replace(" ", ""))
    assert project.propose("tests/test_api.py", GENERIC).verdict == "deny"


def test_a_warning_does_not_hide_a_staged_secret_file(project):
    project.write("tests/test_api.py", GENERIC)
    project.write(".env.local", "DB_PASSWORD=hunter\n")
    project.git("add", "-A")
    assert project.shell("git commit -m x").verdict == "deny"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".pgpass", "db.acme.io:5432:shop:app:winter-harbour\n"),
        ("config/master.key", made_up("<h32>")),
        (".netrc", "machine acme.io login bob password harbourwinter\n"),
        (".htpasswd", made_up("bob:$apr1$<a8>$<a22>\n")),
    ],
)
def test_a_scan_knows_whole_secret_files(project, name, text):
    assert scanned(project, name, text) == [("secret-file", "deny")]


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("config/database.yml", "production:\n  password: Winter2024!\n", True),
        ("app.properties", "mail.smtp.password=harbour77\n", True),
        ("sites.xml", "<Pass>Winter2024</Pass>", True),
        ("wp-config.php", "define('DB_PASSWORD', 'Winter2024!');", True),
        ("src/db.py", 'connect(host, password="Winter2024!")', True),
        ("src/mail.py", 'smtp.login("bob", "Winter2024")', True),
        ("Db.cs", 'var c = "Server=db;User Id=sa;Password=Winter2024;";', True),
        ("deploy.sh", "mysql -u root -pWinter2024 shop", True),
        ("Dockerfile", "ENV DB_PASSWORD=Winter2024!", True),
        ("src/db.js", 'connect({user: "shop", password: "harbourwinter"})', True),
        ("src/db.js", 'connect("mongodb://shop:harbourwinter@db.acme.io/shop")', True),
        ("src/db.js", 'connect({user: "postgres", password: "postgres"})', False),
        ("src/form.js", 'labels = {user: "User", password: "Password"}', False),
        ("src/login.py", 'if password == "Winter2024":', True),
        ("src/mail.cs", 'new NetworkCredential("bob", "qzxwkvplmtrbhgfd")', True),
        ("src/form.py", "user.password = password1 or new_password2", False),
        ("src/form.js", 'const PASSWORD = "Password"; input.password = "#pass-1[0]"', False),
        ("tests/test_db.py", 'connect(host, password="Winter2024!")', False),
        ("compose.yaml", "POSTGRES_PASSWORD: password123\nDB_PASSWORD: ${PW}\n", False),
        ("package.json", '{"dependencies": {"generate-password": "^1.7.0"}}', False),
        ("locales/de.json", '{"password": "Passwort*"}', False),
    ],
)
def test_a_chosen_password_warns(project, name, text, found):
    assert scanned(project, name, text) == ([("chosen-password", "warn")] if found else [])


def test_a_chosen_password_does_not_stop_a_write(project):
    assert project.propose("src/db.py", 'password = "Winter2024!"').verdict == "pass"


@pytest.mark.parametrize(
    "shape", ["$2b$12$<a53>", "$6$<a16>$<a86>", "$argon2id$v=19$m=64,t=3$<b22>$<b43>"]
)
def test_the_hash_of_a_password_warns_outside_samples(project, shape):
    row = f"INSERT INTO users VALUES ('bob', '{made_up(shape)}');"
    assert scanned(project, "tests/users.sql", row) == []
    assert scanned(project, "dump.sql", row) == [("password-hash", "warn")]
    assert project.propose("other.sql", row).verdict == "pass"
