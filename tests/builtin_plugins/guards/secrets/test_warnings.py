"""What only a scan looks for: values that may be secrets, chosen passwords, and hashes."""

import pytest

from handrail_secrets import configs, detect, generated
from support.tokens import made_up

UUID = "<h8>-<h4>-<h4>-<h4>-<h12>"


def texts(lines, newline="\n"):
    rows = lines.replace("<uuid>", UUID).strip().split("\n")
    return [made_up(row).replace("¶", newline) for row in rows]


def possible(text):
    found = generated.secrets_among(generated.candidates(text.encode()), text.encode())
    return [text[secret.start : secret.end] for secret in found]


def weak_kinds(text):
    return [secret.kind for secret in detect.find(text.encode(), weak=True)]


POSSIBLE = """
ACCESS = "<h32>"
RECAPTCHA_PRIVATE = "<a40>"
ENV NEW_RELIC_LICENSE=<h40>
npx cypress run --record --key <uuid>
wandb.login(key=\\"<h40>\\")
request.setValue("<h40>", forHTTPHeaderField: "x-api-key")
headers.add("Cookie", "sessionid=<l32>")
etherscan: { apiKey: { mainnet: "<h32>" } }
INSERT INTO clients (name, api_key) VALUES ('mobile', '<h40>');
The key that we use for maps is <a32> until May.
# the old token was <h40>
"method": "login",¶"params": [¶  "<h64>"¶]
Use this password to proceed:¶¶<h32>¶
https://chat.acme.io/hooks/<l26>
https://<a24>@pypi.acme.io/simple/
acme-secret-<h40>
postmark: "<uuid>"
static INFLUX: &str = "<a86>==";
fred = Fred('<h32>')
signing: <b43>=
COMMIT=<h40>¶ACCESS=<h40>
"""
HARMLESS = """
commit = "<h40>"
api_checksum = "<h64>"
"uid": "<h32>"
"session_id": "session_<uuid>"
public_key = "<b43>="
cache_key = "<h32>"
gpg --recv-key <h40>
uses: docker/login-action@<h40>
google.golang.org/api v0.0.0-20240520151616-<h12>
dsn = "https://<h32>@o1.ingest.sentry.io/4"
https://docs.google.com/document/d/<a44>/edit
https://github.com/acme/api/commit/<h40>
<script src="/assets/auth-<h20>.js">
login = OAuth2LoginView.adapter_view(GitHubOAuth2Adapter)
# Usage: add_record www.acme.io "<a43>"
# digits = "<a32>"
guid = "<uuid>"
build = "<h40>"
token = "abcdef1234567890abcdef1234567890"
"access_token": "<a40>..."
key = "MII<b61>¶<b64>¶<b64>"
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("lines", "count"), [(POSSIBLE, 1), (HARMLESS, 0)], ids=["hit", "quiet"])
def test_the_words_around_a_generated_value_decide(lines, count, newline):
    assert [text for text in texts(lines, newline) if len(possible(text)) != count] == []


@pytest.mark.parametrize("shape", ["<h32>", "<l32>", "<a32>", "<u43>", "<b43>=", "<a200>", UUID])
def test_nearly_every_generated_value_near_a_telling_word_is_found(shape):
    found = sum(bool(possible(f"the key is {made_up(shape, seed)}")) for seed in range(200))
    assert found >= 185


def test_a_name_that_is_joined_to_the_value_is_left_out_of_it():
    value = made_up("<h40>")
    assert possible(f"acme-secret-{value}") == [value]


def test_many_generated_values_are_data():
    def listing(name, count):
        return "".join(f'{name} = "{made_up("<a32>", seed)}"\n' for seed in range(count))

    assert possible(listing("tile", 3))
    assert not possible(listing("tile", 20))
    assert possible(listing("access", 20))
    assert not possible(listing("access", 60))


def test_a_possible_secret_only_warns_and_only_in_a_scan_outside_samples(project):
    text = made_up('ACCESS = "<a32>"\n')
    assert project.propose("src/weather.py", text).verdict == "pass"
    for name in ("src/weather.py", "tests/test_weather.py", "README.md", "poetry.lock"):
        project.write(name, text)
    findings = project.cli("scan", "--json").data["findings"]
    assert [(f["path"], f["rule"], f["verdict"]) for f in findings] == [
        ("src/weather.py", "secrets.possible-secret", "warn")
    ]


CHOSEN = """
MAILER_PASSWORD=harbourwinter
if (password == "harbourwinter") {
session({ secret: 'purple harbour kettle 42' })
$pw = "Harbour!Winter4"
The password for the router is Harbour#77.
<name>db.ConnectionPassword</name>¶<value>Harbour77</value>
pymysql.connect("db1.acme.io", "etl", "Harbour#77", "orders2")
$ftp->login("drop", "harbourwinter");
psexec \\\\host -u admin -p harbourwinter cmd
net use Z: \\\\files\\share /user:CORP\\backup Harbour#77
echo 'app:Harbour77' | chpasswd
CREATE LOGIN etl WITH PASSWORD = 'Harbour77';
"""
NOT_CHOSEN = """
DB_PASSWORD=required
DB_NAME=harbour¶DB_PASSWORD=harbour
password = "is too short"
password = harbour_winter
errors = { password: "harbour" }
pass: "#00FF7a"
The password is incorrect.
The password is SHA256 encoded.
socket.connect(context, "db1.acme.io", "utf8mb4_bin")
post "/hooks/:secret" => "web_requests#handle"
"""


def test_chosen_passwords_are_told_from_labels_and_names():
    assert [text for text in texts(CHOSEN) if weak_kinds(text) != ["chosen-password"]] == []
    assert [text for text in texts(NOT_CHOSEN) if weak_kinds(text)] == []


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        (
            "logins.csv",
            'site,Password\r\na,"Harbour#77"\r\nb,\r\nc,d,Winter#77\r\n',
            ["Harbour#77"],
        ),
        ("logins.tsv", "password\tuser\nharbourwinter\tbob\n", ["harbourwinter"]),
        ("results.csv", "test,passed\nlogin,Monday#1\n", []),
        ("app.ini", "user = shop\npassword = harbourwinter\n", ["harbourwinter"]),
        ("app.ini", "user = harbour\npassword = harbour\n", []),
        ("form.yaml", "password: required\n", []),
    ],
)
def test_a_file_s_name_shows_where_its_passwords_are(name, text, found):
    assert [text[s.start : s.end] for s in configs.find(name, text.encode())] == found


HASHES = """
pbkdf2_sha256$600000$<a22>$<b43>=
scrypt:32768:8:1$<a16>$<h128>
$y$j9T$<a22>$<a43>
$P$B<a30>
{SSHA}<b32>
SCRAM-SHA-256$4096:<b22>==$<b43>=:<b43>=
$krb5asrep$23$bob@ACME.IO:<h32>$<h400>
bob:1001:aad3b435b51404eeaad3b435b51404ee:<h32>:::
"""


def test_hashes_of_passwords_are_recognised_by_their_labels():
    assert [text for text in texts(HASHES) if weak_kinds(text) != ["password-hash"]] == []
    assert weak_kinds("{SSHA}" + "x" * 32) == weak_kinds("pbkdf2_sha256$600000$salt$hash") == []
