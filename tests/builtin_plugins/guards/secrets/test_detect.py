import base64
import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail_secrets.detect import find
from handrail_secrets.heuristics import is_secret_name
from handrail_secrets.kinds import MARKED, NAMED
from handrail_secrets.redactor import redact_output
from support.tokens import TEMPLATES, made_up, near_miss, private_key, token


def kinds(text):
    return [secret.kind for secret in find(text.encode())]


def test_every_kind_has_a_template():
    assert {kind.id for kind in (*MARKED, *NAMED)} == {*TEMPLATES, "private-key"}
    assert len(TEMPLATES) >= 150


def test_every_kind_finds_its_hit_and_not_its_near_miss():
    assert {kind: kinds(f"use {token(kind)} here") for kind in TEMPLATES} == {
        kind: [kind] for kind in TEMPLATES
    }
    assert [kind for kind in TEMPLATES if kinds(f"use {near_miss(kind)} here")] == []


def test_tokens_are_found_however_they_are_quoted():
    for frame in ('x = "{}"', "'{}'", "?t={}&a=1", "a\\n{}\\n", "t%3D{}", "<a>{}</a>", "é{}\r\n"):
        assert kinds(frame.format(token())) == ["github-pat"], frame


def test_private_keys_need_a_body():
    for label in ("", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED "):
        key = private_key(label)
        assert redact_output(f"a\n{key}b", ()) == "a\n[redacted]\nb"
        assert kinds(json.dumps({"k": key})) == kinds(key[:150]) == ["private-key"]
    assert kinds('if line == "-----BEGIN RSA PRIVATE KEY-----":\n    parse(line)') == []
    assert kinds(private_key().replace("PRIVATE", "PUBLIC")) == []
    lines = [made_up("<h32>", seed) for seed in range(16)]
    assert kinds("\n".join(["-----BEGIN OpenVPN Static key V1-----", *lines])) == ["private-key"]


def test_base64_is_looked_into_at_every_alignment():
    for lead in ("", "a=", "u:p ", "name: "):
        wrapped = base64.b64encode(f"{lead}{token('aws-access-token')}\n".encode()).decode()
        assert kinds(f"data: {wrapped}") == ["aws-access-token"]
    assert kinds(base64.encodebytes(private_key().encode()).decode()) == ["private-key"]
    assert kinds(base64.b64encode(b"the key to this secret is a token of thanks").decode()) == []


HITS = """
api_key = "<a32>"
  "clientSecret": "<u40>",
export SERVICE_TOKEN=<h40>
password: <a14>
DB_PASSWORD = '<a6>!<a7>'
const apiKey: string = `<a28>`;
secret_key := "<l32>"
'auth_token' => '<a24>',
os.environ["STRIPE_KEY"] = "<a30>"
os.environ.setdefault("API_KEY", "<a30>")
ENV SECRET_KEY_BASE <h64>
<password><a16></password>
//registry.example.org/:_authToken=<a36>
deploy --token <a32> --force
curl -H "Authorization: Bearer <a40>" https://api.acme.io
curl -H 'X-Api-Key: <a32>' https://api.acme.io
curl -u admin:<a16> https://api.acme.io
postgres://app:<a14>@db.example.com:5432/app
https://deploy:hunter<d2>@git.acme.io/app.git
postgres://admin:S3cr3t<d2>Passw0rd@db.example.com/app
redis://:<h32>@cache:6379
Server=db;User Id=sa;Password=<a16>;
- name: DB_PASSWORD¶  value: <a20>
{"name": "API_KEY", "value": "<a32>"}
<add key="ApiKey" value="<a32>" />
<key>API_KEY</key>¶<string><a32></string>
variable "db_password" {¶  default = "<a20>"
process.env.API_KEY || "<a32>"
os.getenv("API_KEY") or "<a32>"
API_KEY = (¶    "<a40>"¶)
const clientSecret =¶  '<a48>';
api_key: >-¶  <a40>
api_key: str | None = "<a32>"
const apiKey string = "<a32>"
const API_KEY: &'static str = "<a32>";
char api_key[] = "<a32>";
config.setPassword("<a16>");
DB_PASSWORD: ${DB_PASSWORD:-<a20>}
API_TOKEN ?= <a32>
api_key <- "<a32>"
API_KEY = '''<a32>'''
string password = @"<a18>";
storePassword '<a18>'
Server=a;Uid=b;Pwd=<a22>;
get(url, auth=("admin", "<a20>"))
aws configure set aws_secret_access_key <b40>
npm config set //r.acme.io/:_authToken <a36>
CREATE USER app IDENTIFIED BY '<a16>';
ConvertTo-SecureString "<a16>" -AsPlainText
https://<h40>@github.com/a/b.git
"import os\\npassword = '<a16>'"
aws_secret_access_key = /<a9>/<a29>
api_key = "<h8>-<h4>-<h4>-<h4>-<h12>"
//registry.acme.io/:_authToken=<h8>-<h4>-<h4>-<h4>-<h12>
_auth = <b27>=
key = "<a32>"
$dbpasswd = '<a14>';
smtppass: <a18>
mvn verify -Dsonar.login=<h40>
new NetworkCredential("bob", "<a18>")
DriverManager.getConnection(url, "app", "<a18>")
<Pass encoding="base64"><a20></Pass>
REDIS_PASSWORD=<a20>
EMAIL_HOST_PASSWORD = "<a20>"
project_token: <a24>
azure_pat = "<l52>"
API key: <a32>
if (apiKey !== "<a32>") {
buildConfigField "String", "API_KEY", '"<h32>"'
psexec \\\\host -u admin -p <a16> cmd
vault operator unseal <b44>
the token <a32> expires
Client.builder().apiKey("<a32>")
api_key = "<h16>"
password = "#<a9>7Z!<a8>"
api_key = "acme_test_<a32>"
curl https://api.acme.io \\¶  -u app:<a24>
machine acme.io login bob password <a16>
CREATE ROLE app WITH PASSWORD '<a16>';
<b76>+ASt<b5>A==
buildConfigField("String", "API_KEY", "\\"<a32>\\"")
resValue "string", "maps_api_key", "<a32>"
<meta-data android:name="com.acme.API_KEY"¶  android:value="<a32>" />
variable "db_password" {¶  type = string¶  default = "<a20>"
var jwtKey = []byte("<a32>")
var key = Encoding.ASCII.GetBytes("<a32>");
let token = String::from("<a32>");
API_KEYS = ["<a32>"]
api_keys:¶  - <a32>
@Value("${api.secret:<a32>}")
WEATHER_KEY=<h8>-<h4>-<h4>-<h4>-<h12>
HASH_SALT=<a32>
sessionkey: <a32>
requirepass <a24>
psk="<a14>"
SMTP_PASS=Z7<a5>;(<a5>]x<a3>
password = "Z7<a5>'<a5>`x<a3>"
mnemonic: ripple kick mammal hire column oak again sun offer wealth tomorrow wagon
sqlcmd -S db -U sa -P "<a18>"
mysql -u app -p<a18> shop
smbclient //files/share -U app%<a16>
echo "root:<a16>" | chpasswd
"app:<a16>@tcp(db.acme.io:3306)/shop"
jdbc:oracle:thin:scott/<a16>@db:1521:orcl
https://api.acme.io/v1/items?key=<a32>
jwt.sign({ id }, "<h64>")
Fernet(b"<a43>=")
OAuthHandler("<a25>", "<a50>")
{"kty": "EC", "d": "<a43>", "x": "<a43>"}
"Jwt": {¶  "Issuer": "shop",¶  "Key": "<a40>"
jwt:¶  key: <a40>
headers["Authorization"] = "Bearer " + "<a40>"
api_key: str = Field(default="<a32>")
public string ApiKey { get; set; } = "<a32>";
Dim apiKey As String = "<a32>"
**Password:** <a18>
<setting name="ApiKey" serializeAs="String">¶  <value><a32></value>
new Sequelize("shop", "app", "<a18>", options)
algoliasearch("<c10>", "<h32>")
<name>fs.s3a.secret.key</name>¶<value><b40></value>
access_token = "<a900>"
request.basic_auth("bot", Some("<a20>"))
request.bearer_auth("<a40>")
Credentials.basic("app", "<a18>")
curl_setopt($ch, CURLOPT_USERPWD, "api:<a24>");
openssl enc -aes-256-cbc -pass pass:<a24> -in a
lftp -u site,<a18> ftp.acme.io
composer config http-basic.repo.acme.io bob <a32>
echo "app:<a16>" | sudo chpasswd
CREATE USER app WITH ENCRYPTED PASSWORD '<a16>';
"""
QUIET = """
api_key = "your-api-key-here"
API_KEY=xxxxxxxxxxxxxxxxxxxxxxxx
token = "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
aws_access_key_id = AKIAIOSFODNN7EXAMPLE
aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY
password = os.environ["DATABASE_PASSWORD_2"]
secret = settings.oauth2_client_secret_v2
token: ${{ secrets.GITHUB_TOKEN }}
api_key = "123e4567-e89b-12d3-a456-426614174000"
idempotency_key = "<h8>-<h4>-<h4>-<h4>-<h12>"
ClientRequestToken: <h8>-<h4>-<h4>-<h4>-<h12>
password = "1qaz2wsx3edc4rfv"
token = offset+width*8+3*1024
bypass = "<a20>"
commit = "<h40>"
token_hash = "<h64>"
password_hash = "$2b$12$<a53>"
cache_key = "<h32>"
public_key = "<b43>="
<Row key="<a32>" />
"integrity": "sha512-<b86>==",
secret_name = "prod-db-password-v2"
password = "correct horse battery staple"
postgres://postgres:postgres@localhost:5432/app
postgres://user:${DB_PASSWORD}@db.acme.io/app
https://user:password@proxy.acme.io:8080
https://acme.io:8443/@scope/name
next_page_token = "<a40>"
"AWS::IAM::AccessKey": "<h16>",
['gss_krb5_lucid_key', 'gss_krb5_rfc1964_keydata']
ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI<b43> dev@laptop
password = "Str0ngP@ssw0rd!"
password = "N3wS3cur3P@ss!"
token = "abc123def456ghi789"
JWT_SECRET: supersecretjwtkey2024
postgresql://app:devpass123@db:5432/app
gpg --recv-key <h40>
redis-cli get session_token:<h32>
"encryptionKey": "arn:aws:kms:us-west-2:<d12>:key/<h8>"
"PasswordLastUsed": "2016-09-08T21:47:36Z"
mngr->getKey = xmlSecKeysMngrGetKey;
TOKEN_PATTERN = "[A-Za-z0-9_]{36,255}"
password_file = "/run/secrets/db_password_1"
class sk-spinner-with-a-very-long-and-wordy-name-for-it
ghp_1234567890abcdef1234567890abcdef1234
AKIA1234567890ABCDEF
"encryptionKey": "encryptionKey1024"
IdTokenHttpNotFound: "IdTokenHttpNotFound"
token.ADD: allNumericOrString
http://jane:p%40ssword@acme.io
git branch rotate-api-key <h40>
secretKey = base64UrlDecode256;
private_key=rsa_2048_key_pkcs8,
secret-service = "4.0.0-beta.12+b3"
password: AgB<b400>
setToken("eyJhbGciOiJIUzI1NiJ9.payload.signature")
api_key = "a1b2c3d4e5f6g7h8i9j0"
token = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.SflKxwRJSMeKKF2QT4fwpM<a21>"
Authorization: Basic dXNlcm5hbWU6cGFzc3dvcmQ=
api-key: eW91ci1hcGkta2V5LWhlcmU=
stripeKey = "pk_live_<a24>"
hashed_password = "<h64>"
{"src/auth/token.py": "<h64>"}
PublicKeyToken=<h16>
file_key = "avatars/<h32>.jpg"
https://<h32>@o1.ingest.sentry.io/4
check_password("<a16>")
user.authenticate_password("<a16>")
TOKEN_STRINGS = "[A-Za-z0-9._~+/-]+=*"
i=e[t.key===Ms?0:e.length-1];
if token == "<a20>":
api_key = "000102030405060708090a0b0c0d0e0f"
redis_key = "<a24>"
config_path = "<a24>"
password = "Winter2024!"
token = lookup("<a32>")
api_key = os.getenv("SERVICE_API_KEY_2")
secret = sha256("<a32>")
password: hashWithSalt(Input2[index],Rounds12),
PASSWORD=$(base64<~/Vault2/Key1)
mnemonic = "test test test test test test test test test test test junk"
mysql -P 3306 -u app -p shop
unzip -P "$ARCHIVE_PASSWORD_2" a.zip
jwt.decode("eyJhbGciOiJIUzI1NiJ9.e30.<a9>", key)
Client("<a32>")
{"d": "<a43>"}
sortkey = "<a24>"
"cache": {¶  "key": "<a40>"
"jwt": {},¶  "key": "<a40>"
public string ApiKey { get; set; } = string.Empty;
API_KEY=¶<a32>
TOKEN = "([a-zA-Z0-9-!#$%&*+.^_{|}~]+)"
API_TOKEN=d41d8cd98f00b204e9800998ecf8427e
https://firebasestorage.googleapis.com/v0/b/a/o/b.svg?alt=media&token=<h8>-<h4>-<h4>-<h4>-<h12>
- name: API_KEY¶  valueFrom: <a32>
-----BEGIN PRIVATE KEY-----¶<b52>...¶-----END PRIVATE KEY-----
"""


@pytest.mark.parametrize(("lines", "count"), [(HITS, 1), (QUIET, 0)])
def test_assignments_and_urls(lines, count):
    for newline in ("\n", "\r\n"):
        texts = [made_up(line).replace("¶", newline) for line in lines.strip().split("\n")]
        assert [text for text in texts if len(kinds(text)) != count] == []


@pytest.mark.parametrize("shape", ["<h16>", "<h20>", "<l20>", "<c24>", "<a16>", "@<a8>7Z*<a9>"])
def test_nearly_every_generated_value_is_recognised(shape):
    found = sum(bool(kinds(f'api_key = "{made_up(shape, seed)}"')) for seed in range(200))
    assert found >= 185


def test_secret_names():
    secret = "GH_TOKEN PGPASSWORD STRIPE_SECRET_KEY apiKey DB_PASS MYSQL_PWD SECRET_KEY_BASE"
    plain = "PWD OLDPWD PATH KEY SSH_AUTH_SOCK AUTHOR TOKEN_FILE MAX_TOKENS PUBLIC_KEY GPG_KEY"
    assert [name for name in f"{secret} {plain}".split() if is_secret_name(name)] == secret.split()


def test_the_redactor_masks_weak_passwords_too(project):
    redacted = project.context().redact
    for frame in (
        "PGPASSWORD={} psql",
        "mysql -u root -p{} app",
        "login --password {} --verbose",
        "az login -u bob -p {}",
        "mongosh -u bob -p {}",
        "gh secret set NAME --body {}",
        "echo '{}' | docker login -u bob --password-stdin",
        "curl -u bob:{} https://acme.io",
        "git clone https://bob:{}@acme.io/a.git",
        '{{"password": "{}"}}',
    ):
        assert redacted(frame.format("hunter")) == frame.format("[redacted]")
    for text in ("git status", "API_KEY=$KEY run", "the token expired", "--token-file a.txt"):
        assert redacted(text) == text


def test_a_token_across_a_chunk_boundary_is_found_once():
    for offset in range(-8, 3):
        assert kinds(" " * ((1 << 18) + offset) + token()) == ["github-pat"]


@pytest.mark.parametrize("words", ["secret ", "key", "token=", "sk-", "eyJ", "curl "])
def test_a_flood_of_keywords_hides_nothing(words):
    flood = words * 30_000
    text = f"{flood} {token()} {flood} password={made_up('<a14>')} {flood}"
    assert kinds(text) == ["github-pat", "generic-api-key"]


def test_a_short_value_is_found_in_a_file_full_of_secret_names():
    unset = "AUTH_SECRET_KEY=\n" * 10_000
    assert kinds(f"{unset}AUTH_PASS={made_up('<a12>')}\n{unset}") == ["generic-api-key"]


@given(st.text(), st.text())
def test_no_token_survives_redaction(before, after):
    assert token() not in redact_output(f"{before}\ud800 {token()} {after}", ())


def test_the_redactor_masks_the_end_of_a_key_whose_start_is_cut_off(project):
    redact = project.context().redact
    line, ending = "Qx7" * 21 + "Z", "-----END " + "PRIVATE KEY-----"
    for body in (f"{line}\n", f"{line}\r\n  {line}\r\n  Qx7Z==\r\n  "):
        assert redact(f"@@ above\n{body}{ending}") == f"@@ above\n[redacted]{ending}"
    assert line in redact(f"@@\n{line}\n-----END CERTIFICATE-----")


@pytest.mark.parametrize("sign", string.punctuation)
def test_a_value_that_is_masked_with_one_sign_is_no_secret(sign):
    """A pattern that can match such a run in several ways would never finish."""
    assert kinds(f'api_key = "live{sign * 200}WXYZ"\npassword: hunter{sign * 200}Q\n') == []
