"""Programs that print secrets by themselves. The commands are judged, never run."""

import pytest

from support.tokens import made_up

COMPOSE = """\
services:
  api:
    image: api
    env_file: .env
  db:
    container_name: shop-database
    environment:
      POSTGRES_PASSWORD: ${DB_PASSWORD}
  cache:
    image: redis
volumes:
  data:
"""
OUTPUTS = """\
output "url" {
  value = "https://acme.io"
  # sensitive = true
}
output "db_password" {
  value     = random_password.db.result
  sensitive = true
}
"""
STOPS = """
    docker inspect project-api-1
    docker container inspect shop-database | jq .
    docker inspect project-cache-1 project-api-1 | grep DB_
    docker inspect project-api-1 | grep -A20 Env
    docker inspect -f '{{json .}}' project-api-1
    docker inspect -f '{{.Config.Env}}' other
    podman inspect --format='{{range .Config.Env}}{{println .}}{{end}}' other
    docker inspect other | jq '.[0].Config.Env'
    docker inspect other | grep -i password
    terraform -chdir=infra output -json
    terraform -chdir=infra output -json | jq -r .db_password.value
    cd infra && terraform output db_password
    cd infra && tofu output -raw db_password > password.txt
    cd infra && terraform state pull
    cd infra && terraform show -json | jq .
    sops -d secrets.enc.yaml
    pulumi stack output --show-secrets
    aws sts assume-role --role-arn x --role-session-name y
    az storage account keys list -n shop
    kubectl create token deployer
    bin/rails credentials:show
    gh auth token
    railway variables
    supabase projects api-keys --project-ref shop
    aws sts get-session-token --query Credentials.SessionToken
    aws secretsmanager get-secret-value --secret-id x | jq .SecretString
    kubectl get secret db -o jsonpath='{..password}'
    kubectl get secrets -o jsonpath='{.items[*]}'
    kubectl get secret db -o go-template='{{range .data}}{{. | base64decode}}{{end}}'
    npx dotenv -p DB_PASSWORD
    dotenv -p DATABASE_URL -e .env.local
    npx dotenv-cli -e .env -p API_KEY
    python -m dotenv get API_KEY
    dotenv -f .env list --format json
    npx @dotenvx/dotenvx get
    kubectl view-secret db password
    kubectl get secret db -o jsonpath='{.data.password}'
"""
PASSES = """
    docker inspect other
    docker inspect project-cache-1
    docker inspect -f '{{.State.Health.Status}}' project-api-1
    docker inspect --format '{{json .Config.Labels}}' project-api-1
    docker inspect project-api-1 | grep IPAddress
    docker inspect project-api-1 | grep -i sandboxkey
    docker inspect project-api-1 | jq '.[0].Mounts'
    docker inspect project-api-1 | head -20
    docker inspect project-api-1 > /dev/null
    docker inspect -f '{{range .Config.Env}}{{println .}}{{end}}' other | grep NODE_ENV
    docker inspect -f '{{range .Config.Env}}{{println .}}{{end}}' other | cut -d= -f1
    docker inspect -f '{{.Config.Env}}' node:22
    docker image inspect -f '{{.Config.Env}}' api
    docker network inspect bridge
    docker inspect
    terraform output -json
    cd infra && terraform output
    cd infra && terraform output -raw url
    cd infra && terraform output -json | jq -r .url.value
    cd infra && terraform output -json | jq keys
    cd infra && PGPASSWORD=$(terraform output -raw db_password) psql -c 'select 1'
    cd infra && terraform show -json plan.out | jq '.resource_changes[].address'
    cd infra && terraform show && terraform plan && terraform state list
    sops -d secrets.enc.yaml | kubectl apply -f -
    sops -d -i secrets.enc.yaml
    sops -e secrets.txt
    pulumi stack output
    aws sts get-caller-identity
    gh auth token --help
    railway variables --set PORT=80
    doppler secrets set PORT 80
    kubectl get secret db -o jsonpath='{.metadata.name}'
    vault read sys/health
    vault read auth/approle/role/web
    terraform -chdir=infra output -json -help
    aws sts assume-role help
    aws eks get-token --cluster-name c | jq .status.expirationTimestamp
    aws secretsmanager get-secret-value --secret-id x --query VersionId
    az storage account keys list -n x --query '[].keyName'
    kubectl get secrets -o jsonpath='{range .items[*]}{.metadata.name}{end}'
    kubectl get secret-provider-class -o yaml
    kubectl auth can-i create token -n dev
    sops exec-env secrets.enc.yaml 'docker compose up -d web'
    git log --grep "credential fill"
    npx dotenv -p NODE_ENV
    dotenv list | cut -d= -f1
    dotenv -e .env -- npm list
    npx dotenv-cli -- next dev -p 3000
    dotenvx get PORT
    KEY=$(dotenvx get API_KEY) npm test
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_what_would_print_a_secret_stops(project, newline):
    project.use(only=["secrets", "shell"])
    project.write(".env", f"DB_PASSWORD={made_up('<a14>')}{newline}")
    project.write("compose.yaml", COMPOSE.replace("\n", newline))
    project.write("infra/outputs.tf", OUTPUTS.replace("\n", newline))
    for commands, rules in ((STOPS, ["secrets.variable"]), (PASSES, [])):
        lines = [line.strip() for line in commands.strip().splitlines()]
        assert [line for line in lines if project.shell(line).rules != rules] == []


def test_a_search_for_anything_is_judged_like_cat(project):
    project.use(only=["secrets", "shell"])
    project.write(".env", "# Filled in later\nKEY_MODE=on\n")
    for command in ("cat .env", "rg . .env", "grep -v '^$' .env"):
        assert project.shell(command).rules == ["secrets.read"]
    for command in ("rg KEY .env", "grep -v PASSWORD .env", "grep . .env | cut -d= -f1"):
        assert project.shell(command).rules == []
