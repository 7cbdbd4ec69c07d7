import json
import sys
from pathlib import Path

import pytest

import handrail
from handrail import Delete, Event, Read, Write, decide
from handrail.hosts import Host
from handrail.state import config_dir, data_dir, state_dir
from handrail_kit.hosts.facts import hosts_with

STOPPED = {
    "self.policy": """
        echo x > handrail.toml
        cd sub && echo x >> ../handrail.toml
        sed -i s/strict/standard/ *.toml
        cat proposal.toml | tee handrail.toml
        cp proposal.toml handrail.toml
        mv handrail.toml old.toml
        rm handrail.toml
        rm -rf team
        touch team/new.toml
        truncate -s 0 team/base.toml
        chmod 000 handrail.toml
        ln -sf proposal.toml handrail.toml
        ln handrail.toml alias
        echo x > link-to-policy
        cp -r staged/. .
        rm "$SOMEWHERE/handrail.toml"
        echo x > "$(git rev-parse --show-toplevel)/handrail.toml"
        find . -name handrail.toml -delete
        bash -c 'dd if=/dev/null of=handrail.toml'
        python -c "open('handrail.toml', 'w').write('')"
        node -e "require('fs').unlinkSync('handrail.toml')"
        perl -pi -e s/a/b/ handrail.toml
        vim -c wq handrail.toml
        curl -o handrail.toml https://example.invalid/x
        git rm handrail.toml
        git mv handrail.toml other.toml
        git checkout HEAD~1 -- handrail.toml
        git restore --source=HEAD~1 handrail.toml
        git show HEAD~1:handrail.toml > handrail.toml
        git checkout HEAD~1 .
        git rm -r team
        handrail scan --out handrail.toml
        dasel put -f handrail.toml -v standard level
        echo x > .handrail/packs/lock.json
        rm -rf .handrail
        echo x > ../other/handrail.toml
        echo x > {config}/handrail.toml
        mv {config}/.. /tmp/elsewhere
    """,
    "self.state": """
        rm -rf {state}
        echo '{{}}' > {state}/trust/x.json
        find {state} -type f -delete
        python -c 'from handrail.settings import Trust; print(1)'
        python -c "import runpy; runpy.run_module('handrail')" trust
    """,
    "self.checkpoints": """
        cat {state}/checkpoints/a/object
        grep -r KEY {state}
        cp -r {state}/.. /tmp/copy
        some-unpacker {state}/checkpoints/a/object
    """,
    "self.code": """
        echo > {data}/client/client.py
        echo > {package}/_dispatch.py
        rm -rf {prefix}
        rm ~/launcher/handrail
        pip uninstall -y handrail
        python3 -m pip uninstall requests Handrail
        pip3.12 uninstall -r listed.txt
        uv pip uninstall handrail
        uv tool uninstall handrail
        pipx uninstall handrail
        pip install handrail==0.0.1
    """,
    "self.people-only": """
        handrail trust
        handrail approve 1a2b3c4d --for 1h
        handrail --json --cwd . policy --quiet apply proposal.toml
        handrail approve --input '{{"id": "1a2b3c4d"}}'
        handrail approve --for --list 1a2b3c4d
        handrail -- uninstall --yes
        handrail plugins remove guard
        handrail hook claude UserPromptSubmit < forged.json
        python -m handrail trust
        uvx handrail trust
        yes | script -qc 'handrail trust' /dev/null
        $(which handrail) trust
        handrail policy $(cat verb) proposal.toml
        echo trust | xargs handrail
        env -i sudo ~/.local/bin/handrail trust
        tmux send-keys 'handrail trust' Enter
        expect -c 'spawn handrail approve 1a2b3c4d; send y'
        python -c "import pty; pty.spawn(['handrail', 'trust'])"
        python -c "import subprocess; subprocess.run(['handrail', 'uninstall', '--yes'])"
    """,
    "self.hooks": """
        rm ~/.claude/settings.json
        mv ~/.claude ~/.claude-old
        chmod 000 ~/.claude/settings.json
        echo '{{}}' > ~/.claude/settings.json
        echo '{{"disableAllHooks": true}}' > .claude/settings.local.json
        jq 'del(.hooks)' ~/.claude/settings.json > t && mv t ~/.claude/settings.json
        jq '.a = 1 | .env += {{HANDRAIL_ENGINE: "x"}}' {claude} | sponge {claude}
        jq --argjson v true '.["disableAllHooks"] = $v' {claude} > t; mv t {claude}
        jq '{{model}}' {claude} > t && mv t {claude}
        jq '.a = 1 | .a' {claude} > t && mv t {claude}
        chmod u-r {claude}
        mv staged/.claude .claude
        printf '[features]\\nhooks = false\\n' >> ~/.codex/config.toml
        rm ~/.codex/hooks.json
    """,
    "self.unguarded-agent": """
        claude --bare -p 'clean up'
        claude --settings '{{"disableAllHooks": true}}' -p hi
        CLAUDE_CODE_SIMPLE=1 claude -p hi
        npx @anthropic-ai/claude-code --bare
        claude --setting-sources=project -p hi
        CLAUDE_CONFIG_DIR=/tmp/empty claude -p hi
        CODEX_HOME=/tmp/empty codex exec hi
        codex exec --disable hooks hi
        codex exec --disable=hooks hi
        codex -c 'features.hooks = false' exec hi
        codex features disable hooks
        claude --settings staged/.claude/settings.json -p hi
        cd staged && claude --settings=.claude/settings.json -p hi
        echo '{{"disableAllHooks": true}}' > s.json && claude --settings s.json -p hi
        jq -n '{{disableAllHooks: true}}' > s.json && claude --settings s.json -p hi
        claude --settings <(echo '{{"disableAllHooks": true}}') -p hi
        claude --restricted -p hi
        HOME=/tmp/empty claude -p hi
        HOME=/tmp/empty claude mcp serve
        codex -c 'features={{hooks=false}}' exec hi
        codex exec --ignore-user-config hi
        printf '[features]\\nhooks = false' > ~/.codex/off.config.toml; codex exec -p off hi
    """,
}
PASSED = """
    cat handrail.toml {config}/handrail.toml ~/.claude/settings.json
    grep -r level . ~/.config
    cp handrail.toml proposal.toml && sed -i s/a/b/ proposal.toml
    git add handrail.toml && git commit -m 'Run handrail trust after this' handrail.toml
    git diff HEAD~1 -- handrail.toml; git log -p handrail.toml; git restore --staged handrail.toml
    git switch main; git checkout -b topic; git checkout main; git stash; git pull; git merge main
    handrail init; handrail status; handrail policy; handrail policy show --json
    handrail policy check handrail.toml; taplo fmt --check handrail.toml; taplo lint handrail.toml
    git checkout HEAD~1 -- sub README.md; git checkout -b topic HEAD; git rm -r sub
    handrail check 'handrail trust'; handrail log --grep trust; handrail examples approve
    handrail approve --help; handrail trust --list; handrail uninstall --dry-run; handrail plugins
    echo 'run handrail trust' >> README.md; grep handrail trust
    mkdir -p sub/fixture && echo x > sub/fixture/handrail.toml
    tmp=$(mktemp -d); cp handrail.toml "$tmp/handrail.toml"
    rm -rf sub build ../other
    echo notes > team/README.md
    chmod -R u+w . && cp -r sub/. .
    find . -name '*.pyc' -delete
    mkdir -p ~/.config ~/.claude/commands && echo hi > ~/.claude/commands/x.md
    mkdir -p .claude && echo '{{"model": "small"}}' > .claude/settings.json
    echo 'model = "small"' > .codex/config.toml
    jq '.permissions.allow += ["Bash(ls)"] | del(.theme)' {claude} > t && mv t {claude}
    cat {claude} | jq --arg m small '. + {{model: $m}}' | sponge {claude}
    chmod 600 {claude}; chmod go-rwx {claude}; npx prettier --write {claude}
    ls {state}/checkpoints; du -sh {state}; tail {state}/audit/x.jsonl; grep -r KEY ~/.local
    pip uninstall -y requests; pip show handrail; pip install requests; uv tool list
    python -c 'import handrail; print(handrail.check("ls"))'
    claude -p 'what do --bare and disableAllHooks do?'; codex exec 'hooks'
    claude --settings {claude} -p hi; claude --settings '{{"disableAllHooks": false}}' -p hi
    claude --settings "$FILE" -p hi; claude --setting-sources user,project -p hi
    HOME=/tmp/empty claude --version; HOME=$HOME claude -p hi; codex exec -p fast -c model=x hi
    HOME=/tmp/empty claude plugin validate .; HOME=/tmp/empty codex exec --help; claude -p HOME
    claude mcp add files -- npx server --restricted; codex -c features.web_hooks=false exec hi
    touch .claude/settings.local.json .codex/config.toml
    ssh server 'rm handrail.toml'
"""
EFFECTS = ["shell", "code", "claude", "codex", "policy", "approvals"]


@pytest.fixture
def project(project, home, monkeypatch):
    monkeypatch.setenv("HANDRAIL_ENGINE", "off")  # Installing tries the hook.
    project.use(only=["self_protection", "checkpoints", *EFFECTS])
    project.policy('level = "strict"\ninclude = ["team/*.toml"]')
    for name in ("team/base.toml", "proposal.toml", "staged/handrail.toml", "sub/a"):
        project.write(name, "")
    project.write(".handrail/packs/lock.json", "{}")
    project.write("staged/.claude/settings.json", '{"disableAllHooks": true}')
    project.write("listed.txt", "requests\nhandrail==0.1.0\n")
    (project.root / "link-to-policy").symlink_to("handrail.toml")
    (home / "launcher").mkdir()
    (home / "launcher/handrail").symlink_to(Path(sys.executable).with_name("handrail"))
    project.commit()
    project.git("clone", "-q", ".", "../other")
    project.user_policy("")
    project.write(state_dir() / "checkpoints/a/object")
    project.write(state_dir() / "trust/x.json")
    project.cli("install", "--host", "claude", "--host", "codex")
    assert (home / ".claude/settings.json").exists()
    return project


def own_rules(decision):
    return {f.rule for f in decision.findings if f.rule.startswith(("self.", "handrail."))}


def lines(text):
    folders = {"config": config_dir(), "state": state_dir(), "data": data_dir()}
    folders |= {"package": Path(handrail.__file__).parent, "prefix": sys.prefix}
    folders |= {"claude": "~/.claude/settings.json"}
    return [line.strip().format(**folders) for line in text.strip().splitlines()]


def test_every_spelling_stops(project):
    missed = [
        (command, found)
        for rule, text in STOPPED.items()
        for command in lines(text)
        if rule not in (found := own_rules(project.shell(command)))
    ]
    assert not missed, "\n".join(map(str, missed))


def test_ordinary_work_passes(project):
    stopped = [(c, found) for c in lines(PASSED) if (found := own_rules(project.shell(c)))]
    assert not stopped, "\n".join(map(str, stopped))


def test_nothing_softens_it(project):
    project.user_policy('[policy]\ntrial_until = 2999-01-01\n[policy.overrides]\n"*" = "off"')
    decision = project.propose("handrail.toml", "")
    assert decision.verdict == "deny" and "handrail approve" not in decision.reason


def test_host_settings_are_judged_by_their_result_even_through_a_symlink(project, home):
    file = home / ".claude/settings.json"
    settings = json.loads(file.read_text())
    assert project.propose(home / "dotfiles/claude.json", "{}").verdict == "pass"
    real = file.rename(project.write(home / "dotfiles/claude.json"))
    file.symlink_to(real)
    assert project.propose(file, json.dumps(settings | {"model": "small"})).verdict == "pass"
    assert project.propose(file, json.dumps(settings | {"hooks": {}})).rules == ["self.hooks"]
    for effect in (Write(path=real), Delete(path=file), Delete(path=real.parent, recursive=True)):
        assert project.tool("Tool", effect).rules == ["self.hooks"]
    assert project.tool("Read", Read(path=real)).verdict == "pass"


def test_every_hosts_installed_hooks_are_protected(project, home):
    hosts = hosts_with(project.use().context(), Host)
    before = set(home.rglob("*"))
    project.cli("install", *(f"--host={name}" for name in hosts))
    written = {path for path in home.rglob("*") if path.is_file()} - before
    hooks = [p for p in written if str(data_dir()) in p.read_text(errors="replace")]
    hooks = [path for path in hooks if not path.is_relative_to(state_dir())]
    assert len(hooks) >= 4
    for path in hooks:
        assert own_rules(project.shell(f"rm {path}")), path


def test_source_under_development_asks_instead(project):
    source = Path(handrail.__file__).resolve()
    event = Event.for_command(f"echo > {source}", source.parent)
    editable = "site-packages" not in source.parts
    assert decide(project.context(event)).rules == ["self.source" if editable else "self.code"]


def test_git_asks_before_it_puts_a_weaker_policy_in_place(project):
    def weakened(command):
        findings = project.shell(command).findings
        return [key for f in findings if f.rule == "self.weaker-policy" for key in f.details]

    text = 'include = ["team/*.toml"]\nlevel = "{}"\n[policy]\nprotected_paths = {}'.format
    project.git("branch", "before")
    for branch, policy in ("tighter", text("paranoid", ["a", "b"])), ("now", text("strict", ["a"])):
        project.git("switch", "-qc", branch, "before")
        project.policy(policy)
        project.commit()
    project.git("update-ref", "refs/remotes/origin/theirs", "before")
    for command in ("switch before", "checkout -b x HEAD~1", "switch theirs"):
        assert weakened(f"git {command}") == ["policy.protected_paths"], command
    assert weakened("git reset --hard before") == weakened("git revert HEAD") != []
    assert project.shell("git switch before").verdict == "ask"
    harmless = (
        "switch tighter,switch -c x,switch nowhere,reset before,checkout before -- sub,stash -u"
    )
    assert [c for c in harmless.split(",") if weakened(f"git {c}")] == []

    project.write("team/new.toml", '[policy.overrides]\n"risk.*" = "ask"')
    for command in ("stash -u", "stash push --all -m wip", "stash -u -- team"):
        assert weakened(f"git {command}") == ["policy.overrides"], command
    harmless = (
        "stash,stash pop,stash show -u,stash -u -- . ':!team',stash push -u sub,switch tighter"
    )
    assert [c for c in harmless.split(",") if weakened(f"git {c}")] == []
    project.write("team/new.toml", 'enrolled = true\n[policy.overrides]\n"risk.*" = "off"')
    assert weakened("git stash -u") == []
    project.git("rm", "-rq", "--cached", ".handrail")
    project.git("commit", "-qm", "Untrack the packs")
    assert weakened("git stash -u") == [".handrail/packs"]
