from handrail import Registry, SourceFile
from support.rules import rule


def test_only_added_lines_count_unless_the_scope_is_the_file(project):
    project.write("src/a.py", "print(1)\n")
    project.policy(rule(paths="src/**", regex=r"^print\("))
    assert project.propose("src/a.py", "x = 1\nprint(1)\n").verdict == "pass"
    assert project.propose("src/a.py", "").verdict == "pass"
    assert project.propose("b.py", "print(2)\n").verdict == "pass"
    assert project.propose("src/a.py", "é\r\nprint(1)\r\nprint(2)\r\n").findings[0].details == (
        "src/a.py:3",
    )
    assert project.shell("echo 'print(2)' >> src/a.py").rules == ["team.rule"]
    project.policy(rule(paths="src/**", regex=r"^print\(", scope="file"))
    assert project.propose("src/a.py", "x = 1\nprint(1)\n").verdict == "deny"


def test_ast_patterns_see_code_and_not_text(project):
    project.policy(rule(ast="console.log($$$)", language="ts"))
    assert project.propose("a.tsx", "<b/>;\nconsole.log(\n1)").findings[0].details == ("a.tsx:2",)
    assert project.propose("a.ts", "// console.log(1)\n'console.log(2)'").verdict == "pass"
    assert project.propose("a.py", "console.log(1)").verdict == "pass"


def test_absent_and_all(project):
    project.policy(
        rule("header", paths="*.go", regex="^// SPDX", expect="absent")
        + rule("both", paths="*.py", regex=["import os", "system"], combine="all")
    )
    assert project.propose("a.go", "package a\n").rules == ["header"]
    project.write("a.go", "// SPDX\n")
    assert project.shell("echo 'package a' >> a.go").verdict == "pass"
    assert project.shell("generate > b.go").verdict == "pass"
    assert project.propose("a.py", "import os\n").verdict == "pass"
    assert project.propose("a.py", "import os\nos.system('x')\n").rules == ["both"]


def test_scans_use_the_same_rules(project):
    project.policy(rule(regex="TODO"))
    context = project.context()
    gates = Registry(context).file_gates()
    (gate,) = (gate for _, gate in gates if gate.name == "rules")
    files = [
        SourceFile(name="a.txt", data=b"one\r\nTODO\r\n"),
        SourceFile(name="b.txt", data=b"TODO\nTODO\n", added=frozenset({2})),
        SourceFile(name="handrail.toml", data=b"TODO"),
    ]
    found = list(gate.check_files(files, context))
    assert [(f.path, f.line, f.verdict) for f in found] == [
        ("a.txt", 2, "deny"),
        ("b.txt", 2, "deny"),
    ]
    (moved,) = gate.check_files([SourceFile(name="a.txt", data=b"TODO\n")], context)
    assert moved.fingerprint == found[0].fingerprint


def test_a_semgrep_rule_that_cannot_run_says_so(project):
    project.use(only=["rules"]).write("eval.yml", "rules: []")
    project.policy(rule(semgrep="eval.yml"))
    assert "needs trust" in project.propose("a.py", "x\n").reason
    project.trust(*Registry(project.context()).files_needing_trust())
    assert "needs the plugin 'semgrep'" in project.propose("a.py", "x\n").reason
