"""No secret reaches what Handrail itself stores or shows."""

import json
import shlex
from urllib.parse import quote

import pytest

from support.tokens import made_up

GIVEN_TO_PROGRAMS = """
zip -r -P {} out.zip src
zip -rP {} out.zip src
unzip -P{} out.zip
7z a -p{} out.7z src
sqlcmd -S db -U sa -P {} -Q 'select 1'
sqlcmd -S db \\⏎  -P '{}'
python -m twine upload -u bob -p {} dist/*
keytool -list -keystore a.jks -storepass {}
jarsigner -keypass "{}" app.jar key
htpasswd -b .htpasswd bob {}
htpasswd -nbB bob {} 2>&1
vault login {}
vault login -no-print {} && vault status
echo {} | sudo -S apt-get update
printf '%s\\n' '{}' | sudo -k -S true
sudo -S true <<< "{}"
echo '{}' | ssh web sudo -S true
ssh web "echo {} | sudo -S true"
echo {} | sudo chpasswd
chpasswd <<EOF⏎{}⏎EOF
cat <<'EOF' | sudo chpasswd⏎{}⏎EOF
(echo {}; echo {}) | passwd bob
openssl enc -aes-256-cbc -pass pass:{} -in a -out b
openssl pkcs12 -export -passout 'pass:{}'
openssl enc -aes-256-cbc -k {}
gpg --batch --passphrase {} -c notes
echo {} | gpg --passphrase-fd 0 -c notes
ssh-keygen -t ed25519 -N {} -f key
smbclient -U bob%{} //files/share
python -c 'subprocess.run(["zip", "-P", "{}", "a.zip"])'
any-tool --admin-password {}
""".strip().splitlines()
ORDINARY = """
zip -r out.zip src
mkdir -p build && sudo -u app ls
echo done; sudo -S true < answer
mysql -p app
docker run -p 8080:80 web
openssl enc -pass env:KEY -in a
zip -P "$ARCHIVE_PASSWORD" out.zip src
psql --no-password app
grep bob /etc/passwd
echo hello | grep -c passwd
curl -u bob https://acme.io
psql -U postgres app
""".strip().splitlines()


@pytest.mark.parametrize("frame", GIVEN_TO_PROGRAMS)
def test_a_password_given_to_a_program_is_masked(project, frame):
    frame = frame.replace("⏎", "\n")
    masked = project.context().redact(frame.replace("{}", "sunshine"))
    assert masked == frame.replace("{}", "[redacted]")


def test_a_password_with_spaces_is_masked_whole(project):
    for frame in ("zip -P '{}' a.zip", 'tool --password "{}"', "PGPASSWORD='{}' psql"):
        assert project.context().redact(frame.format("open; sesame")) == frame.format("[redacted]")


def test_ordinary_commands_are_left_alone(project):
    project.write(".env", "POSTGRES_PASSWORD=postgres\nAPP_NAME=build\n")
    assert list(map(project.context().redact, ORDINARY)) == ORDINARY


@pytest.mark.parametrize("value", ["hunter2", "it's a $ecret/\"1", made_up("<a24>")])
def test_a_known_value_is_masked_in_every_spelling(project, value, monkeypatch):
    monkeypatch.setenv("DEPLOY_PASSWORD", value)
    redact = project.context().redact
    for spelling in (value, shlex.quote(value), json.dumps(value), quote(value, safe="")):
        assert redact(f"./check.sh {spelling}").replace("'", "").replace('"', "") == (
            "./check.sh [redacted]"
        )


def test_no_record_holds_a_secret(project, home, monkeypatch):
    values = [made_up(f"<a{length}>") for length in range(20, 26)]
    project.write(".gitignore", ".env*\n")
    project.commit()
    project.write(".env", f'\ufeffexport API_TOKEN="{values[0]}" # live\r\nSALT={values[1]}\r\n')
    project.write(".env.local", f"DATABASE_URL=postgres://app:{values[2]}@db/app\n")
    project.write("services/api/.env", f"SESSION_SECRET={values[3]}\n")
    monkeypatch.setenv("DEPLOY_TOKEN", values[4])
    project.write("notes.md", "unsaved work\n")
    arguments = " ".join(values[:5])
    shown = [
        project.shell(f"./check.sh {arguments}; zip -P sunshine a.zip notes.md").reason,
        project.shell(f"terraform destroy {arguments}; echo sunshine | sudo -S true").reason,
    ]
    project.write("copy.txt", arguments)
    newest = project.cli("checkpoints", "--json").data["checkpoints"][0]["id"]
    for command in (["log"], ["checkpoints"], ["checkpoints", newest]):
        shown.append(project.cli(*command, "--json").stdout)
    assert "./check.sh [redacted]" in shown[2] and "copy.txt" in shown[4]
    stored = [
        path.read_text(errors="replace")
        for path in home.rglob("*.json*")
        if not path.is_relative_to(project.root)
    ]
    assert any("terraform destroy [redacted]" in text for text in stored)
    everything = "\n".join(shown + stored)
    assert [value for value in (*values, "sunshine") if value in everything] == []


@pytest.mark.parametrize("words", ["su ", "echo a | sudo -S x;", 'PASSWORD="', "zip -P "])
def test_a_flood_of_commands_hides_no_password(project, words):
    assert "sunshine" not in project.context().redact(f"{words * 20_000}\nzip -P sunshine a.zip")
