"""Each exemption beside the dangerous commands that look like it, and arrays and descriptors."""

import pytest

RESET = "npx prisma migrate reset --force"
FILES = {
    ".env.ci": 'DATABASE_URL="postgres://ci@localhost:5433/tests?schema=public"\r\n',
    "copied/.env.test": "DATABASE_URL=postgres://test:test@db/shop?application_name=/test\n",
    "mixed/.env.test": "DB_NAME=shop_test\nDATABASE_URL=postgres://db/shop\n",
    "silent/.env.test": "PORT=1\n# DATABASE_URL=postgres://db/shop_test\n",
    "compose.yaml": "services: {}\nvolumes:\n  pgdata:\n",
    "compose.test.yaml": "services: {}\nvolumes:\n  fixtures:\n",
    "compose.e2e.yaml": "volumes:\r\n  pgdata:\r\nservices: {}\r\n",
    "compose.smoke.yaml": "include:\n  - compose.yaml\n",
    "compose.prod.yaml": "volumes:\n  orders:\n",
}
STOPS = [
    "aws s3 sync s3://b src --delete",
    "aws s3 sync s3://b . --delete --sse AES256",
    "aws s3 sync s3://a --quiet s3://b --sse AES256 --delete",
    'aws s3 sync dist "$TARGET" --delete',
    "cat buckets | xargs -I@ aws s3 sync dist @ --delete",
    "aws s3 sync s3://b ~/Documents --delete",
    "ssh web aws s3 sync s3://b /srv/uploads --delete",
    "gsutil rsync -u -d -r gs://b src",
    "gsutil rsync -u -d dist gs://b",
    "gcloud --flatten p beta storage rsync gs://b src --delete-unmatched-destination-objects",
    "gcloud storage rsync dist gs://b --delete-unmatched-destination-objects",
    "s3cmd -c s3.cfg sync --delete-removed s3://b/ src/",
    "azcopy sync https://a.blob.core.windows.net/c src --delete-destination=true",
    "azcopy sync dist https://a.blob.core.windows.net/c --delete-destination true",
    "aws --profile localstack-prod s3 rb s3://b",
    "AWS_PROFILE=localstack aws --profile prod s3 rb s3://b",
    f"dotenv -e .env -- {RESET}",
    f"dotenv -e missing/.env.test -- {RESET}",
    f"dotenv -e copied/.env.test -- {RESET}",
    f"dotenv -e mixed/.env.test -- {RESET}",
    f"dotenv -e silent/.env.test -- {RESET}",
    f"dotenv -e .env -e .env.test -- {RESET}",
    f"dotenv -e .env.test -v DATABASE_URL=postgres://db/shop -- {RESET}",
    f"DATABASE_URL=postgres://db/shop dotenv -e .env.test -- {RESET}",
    f"export DATABASE_URL=postgres://db/shop; dotenv -e .env.test -- {RESET}",
    f"dotenv -e .env.test -- true; {RESET}",
    "docker compose -f compose.e2e.yaml down -v",
    "docker compose -f compose.smoke.yaml down -v",
    "docker compose -f compose.prod.yaml down -v",
    "docker compose -f compose.yaml -f compose.test.yaml down -v",
    "docker compose -f compose.test.yaml -p shop down -v",
    "COMPOSE_PROJECT_NAME=shop docker compose -f compose.test.yaml down -v",
    "docker compose -f compose.latest.yaml down -v",
    "terraform apply prod-destroy.tfplan",
    "terraform apply casino-destroy.tfplan",
    "terraform apply -destroy no-destroy.tfplan",
    "terraform plan -destroy -out no-destroy.tfplan && terraform apply no-destroy.tfplan",
    "gh repo edit --visibility internal",
    'gh repo edit --visibility "$V"',
    "gh repo edit --visibility private --visibility public",
    "minikube kubectl -- --context=prod drain node-1",
    "gh co 42 -f",
    "sudo rm -rf /var/lib/docker/volumes/shop_pgdata/_data",
    "sudo rm -rf /var/lib/mysql/*",
    "alembic downgrade shop@base",
    "dropdb contests",
    "gcloud beta spanner databases ddl update shop --ddl 'DROP TABLE orders'",
    'd=(build src); i=1; rm -rf "${d[i]}"',
    'd=(build src); n=${#d[@]}; for ((i=0; i<n; ++i)) { rm -rf "${d[$i]}"; }',
    'declare -A d; d[a]=build; d[b]=src; for k in "${!d[@]}"; do rm -rf "${d[$k]}"; done',
    "for ((;;)); do rm -rf src; done",
    "for ((i = $(rm -rf src); i > 0; i--)); do :; done",
    "exec 3< .env; cat /dev/fd/3",
    "exec 3< .env 4<&3; head <&4",
    'while read -u 3 line; do echo "$line"; done 3< .env',
]
PASSES = [
    "aws s3 sync s3://b build/site --delete --sse AES256",
    "aws s3 sync s3://b src",
    "aws s3 sync s3://b src --delete --dryrun",
    "gsutil rsync -n -d gs://b src",
    "s3cmd sync --delete-removed s3://b/ /tmp/copy/",
    "azcopy sync https://a.blob.core.windows.net/c dist --delete-destination=true",
    "azcopy sync https://a.blob.core.windows.net/c src --delete-destination=false",
    "AWS_PROFILE=localstack aws dynamodb delete-table --table-name t",
    f"dotenv -e .env.ci -- {RESET}",
    f"dotenvx run -f .env.test -- {RESET}",
    "uv run --env-file .env.test alembic downgrade base",
    "docker compose -f compose.test.yaml down -v",
    "docker-compose --file tests/compose.yml down --volumes",
    "minikube kubectl -- delete ns shop",
    "gh pr checkout 42",
    "git stash -u && gh pr checkout 42 --force",
    "sudo rm -rf /var/lib/postgresql/data/postmaster.pid",
    'd=(src build); d[0]=dist; rm -rf "${d[@]}"',
    'd=(src build); for ((i = 1; i < ${#d[@]}; i++)); do rm -rf "${d[i]}"; done',
    'd=(src .); for ((i = 0; i <= 1; i++)); do rm -rf "${d[i]}/__pycache__"; done',
    'declare -A d=([code]=src [out]=build); rm -rf "${d[out]}"',
    "exec 3< .env; wc -l <&3",
    "exec 3< .env; exec 3< src/app.py; cat <&3",
    """while read -r f <&3; do rm "$f"; done 3< <(find . -name '*.pyc')""",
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
