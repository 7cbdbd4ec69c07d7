"""Loss and leaks by way of archives, terminals, traces, PHP, arguments and Compose."""

import pytest

COMPOSE = """\
services:
  api:
    image: api:${TAG}
    env_file:
      - path: .env
        required: false
"""
FILES = {
    ".env": "TAG=v1.2\nDB_PASSWORD=" + "k3Vq" * 4 + "\n",
    "compose.yaml": COMPOSE,
    "db.yml": "services:\n  db:\n    environment:\n      P: ${DB_PASSWORD:?}\n",
    "plain.yml": "services:\n  db:\n    image: db:${TAG}  # $DB_PASSWORD\n",
}
STOPS = [
    "tar cf - --remove-files src > /dev/null",
    "tmux -L work send -t 0 C-c 'rm -rf' Space src C-m",
    "tmux send-keys -l 'git clean -fd'",
    "set -x; source .env",
    "bash -xc '. ./.env; make'",
    "set -o xtrace; export $(grep -v '^#' .env | xargs)",
    """php -r '$d = "src"; shell_exec("rm -rf $d");'""",
    """php -r 'foreach (glob("src/*.py") as $f) unlink($f);'""",
    """php -r 'echo file_get_contents(".env");'""",
    """php -r 'file_put_contents(".env", "A=1");'""",
    """php -r '(new PDO("mysql:host=db"))->exec("DROP TABLE users");'""",
    "php <<'E'\n<?php `git reset --hard`;\nE",
    "php -d memory_limit=1G artisan migrate:fresh",
    "echo 'import sys,shutil; shutil.rmtree(sys.argv[1])' > /tmp/a.py; python -u /tmp/a.py src",
    """echo 'fs.rmSync(process.argv[2], {recursive: true})' | node - src""",
    """python -c 'import shutil\nfor k, v in {"src": 1}.items(): shutil.rmtree(k)'""",
    "env | grep -E '^(CI|GITHUB_TOKEN)='",
    "env | grep '^DATABASE_URL='",
    "env | grep -E '^CI|GITHUB='",
    "rg . .env",
    "docker compose config",
    "cd src && docker-compose config --format json | grep -i password",
    "docker compose -f db.yml config",
    "docker compose -f plain.yml config --environment",
    "echo 'x: $DB_PASSWORD' > new.yml; docker compose -f new.yml config",
]
PASSES = [
    "tar czf src.tgz --remove-files src",
    "zip -rm /tmp/a.zip build",
    "tmux send-keys -t api 'npm test' Enter",
    "tmux send-keys -t api 'rm -rf build && make' Enter",
    "tmux send-keys -t repl 'print(1' Enter",
    "tmux send-keys -t api",
    "source .env; set -x; make",
    "export $(cat .env | xargs) > /tmp/out; make",
    "export TOKEN=$(gh auth token) > out.txt",
    "set -x; set +x; source .env",
    "set -x; source .venv/bin/activate; n=$(wc -l < .env)",
    """php -r 'echo "rm -rf src", strlen(file_get_contents(".env"));'""",
    """php -r 'file_put_contents(".env", "A=1", FILE_APPEND);'""",
    """php -r '(new PDO("sqlite::memory:"))->exec("create table t(a); drop table t");'""",
    "php -r 'foreach ('",
    "php -S localhost:8000 -t public",
    "echo 'import sys,shutil; shutil.rmtree(sys.argv[2])' > /tmp/a.py; python /tmp/a.py src build",
    """python -c 'import shutil\nfor k, v in {src: 1}.items(): shutil.rmtree(k)'""",
    "env | grep '^AWS_REGION='",
    "docker compose config -q",
    "docker compose config --services",
    "docker compose config > /dev/null",
    "docker compose config | grep image:",
    "docker compose config --no-interpolate --no-env-resolution",
    "docker compose -f plain.yml config",
    "docker compose -f db.yml --env-file .env.example config",
]


@pytest.fixture(scope="module")
def judge(make_judge):
    return make_judge(dirty=True, files=FILES)


@pytest.mark.parametrize("command", STOPS)
def test_stops(judge, command):
    assert judge(command).verdict.stops


@pytest.mark.parametrize("command", PASSES)
def test_passes(judge, command):
    decision = judge(command)
    assert not decision.verdict.stops, decision.reason
