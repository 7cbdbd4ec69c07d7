"""Ten times the input may cost at most twelve times the CPU time and memory.

Each size is judged in a fresh process, from the host's payload to the reply, by every plugin, in
an enrolled project. Name cases as arguments to run only those. `audit_log.py` covers the log.
"""

import gc
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from handrail import Registry
from handrail._hook import respond
from handrail._loading import load_plugins
from handrail.hosts import Request
from handrail.testing import Project
from harness import payload, scratch_project

MOST = 12
WARM_UP_CALLS = 3
NOISE_MB = 2
LOSS = "git reset --hard"


class Case(NamedTuple):
    size: int
    call: Callable[[Project, int], bytes]
    stop: str = ""
    """Words from the stop that is due; empty if the call must pass."""
    prepare: Callable[[Project, int], object] = lambda project, size: None


def shell(command: Callable[[int], str]) -> Callable[[Project, int], bytes]:
    return lambda project, size: payload(project, "Bash", command=command(size))


def chain(step: str, last: str = "true") -> Callable[[Project, int], bytes]:
    return shell(lambda size: " && ".join([*(step.format(n=n) for n in range(size)), last]))


def lines(line: str, size: int) -> str:
    return "".join(line.format(n=n) + "\n" for n in range(size // len(line.format(n=size) + "\n")))


def heredoc(program: str, line: str, last: str = "") -> Callable[[Project, int], bytes]:
    return shell(lambda size: f"{program} <<'EOF'\n{lines(line, size)}{last}\nEOF")


def write(name: str, line: str) -> Callable[[Project, int], bytes]:
    return lambda project, size: payload(
        project, "Write", file_path=str(project.root / name), content=lines(line, size)
    )


def logs(project: Project, size: int) -> None:
    for n in range(size):
        project.write(f"out/{n}.txt", f"{n}\n")
    project.git("add", "out")
    project.git("-c", "gc.auto=0", "commit", "-qm", "Add files", "--allow-empty")


def files(project: Project, size: int) -> None:
    if not (project.root / f"tree/{(size - 1) // 100}/{size - 1}.txt").exists():
        for n in range(size):
            project.write(f"tree/{n // 100}/{n}.txt", "text\n")
        project.write("tree/0/edited.txt", "text\n")
        time.sleep(1)  # Git rereads files that are as young as its index.
        project.git("add", "tree")
        project.git("-c", "gc.auto=0", "commit", "-qm", "Add files")
        project.write("tree/0/edited.txt", f"{size}\n" * 2)


def rules(project: Project, size: int) -> None:
    rule = '[[rule]]\nid = "team.{0}"\nreason = "No."\nrun = "acme step{0} +re:a{0}.*"\n'
    project.write("team.toml", "".join(map(rule.format, range(size))))
    project.policy('enrolled = true\n[rules]\npacks = ["team.toml"]\n')


CASES = {
    "harmless commands": Case(5000, chain("echo {n} | grep -c 1")),
    "commands, then a loss": Case(5000, chain("ls src/{n}", LOSS), "README.md"),
    "writes": Case(5000, chain("echo {n} > notes/{n}.txt")),
    "appends": Case(5000, chain("echo line {n} >> notes.log")),
    "deletes": Case(5000, chain("rm out/{n}.txt"), prepare=logs),
    "recursive deletes": Case(5000, chain("rm -rf build/{n}")),
    "moves": Case(5000, chain("mv out/{n}.txt out/{n}.old"), prepare=logs),
    "variables": Case(5000, chain("export V{n}={n} && cd src && cd ..")),
    "git reads": Case(5000, chain("git log -{n}")),
    "git commits": Case(5000, chain("git add src/part0/module{n}.py && git commit -m 'Step {n}'")),
    "git discards": Case(5000, chain("git checkout -- src/part0/module{n}.py", LOSS), "README.md"),
    "git branches": Case(5000, chain("git branch -D old{n}")),
    "heredoc to cat": Case(10**6, heredoc("cat > notes.log", "Line {n}: rm -rf / is only text")),
    "heredoc to python": Case(10**6, heredoc("python3 -", "value{n} = len('text {n}') + 1")),
    "python, then a loss": Case(
        10**6, heredoc("python3 -", "print({n})", f"import os; os.system('{LOSS}')"), "README.md"
    ),
    "write of text": Case(10**7, write("notes.log", "Line {n} of some quite ordinary notes")),
    "write of code": Case(10**7, write("src/big.py", "value{n} = len('text {n}')"), "lines"),
    "command past the limit": Case(10**7, shell(lambda size: "echo " + "x" * 2 * size), "limit"),
    "rules": Case(1000, shell(lambda size: f"acme step{size - 1} a{size - 1}"), "No.", rules),
    "files, harmless": Case(10**5, shell(lambda _: "git status"), prepare=files),
    "files, one write": Case(10**5, shell(lambda _: "echo x > notes.txt"), prepare=files),
    "files, a search": Case(10**5, shell(lambda _: "grep -r text ."), prepare=files),
    "files, a discard": Case(10**5, shell(lambda _: LOSS), "edited.txt", files),
    "files, a delete": Case(10**5, shell(lambda _: "rm -rf tree"), "edited.txt", files),
    "files, find": Case(10**5, shell(lambda _: "find . -name '*.pyc' -delete"), prepare=files),
}


def spent() -> tuple[float, float]:
    """CPU seconds, with those of git, and the peak of memory in MB."""
    own, git = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return own.ru_utime + own.ru_stime + git.ru_utime + git.ru_stime, int(peak) / 1000


def measure(root: Path, warm_up: bytes, call: bytes) -> tuple[float, float, str | None]:
    plugins = load_plugins()
    # The first few calls in a large project each record a part of it. That cost is paid once,
    # and this benchmark leaves it out.
    for _ in range(WARM_UP_CALLS):
        respond(plugins, Request("claude", "PreToolUse", warm_up, root, os.environ))
    gc.freeze()  # As the engine does.
    before = spent()
    reply = respond(plugins, Request("claude", "PreToolUse", call, root, os.environ))
    seconds, memory = (now - then for now, then in zip(spent(), before, strict=True))
    return seconds, memory, Registry(Project(root).context()).hosts["claude"].stop_reason(reply)


def judged(project: Project, case: Case, size: int) -> tuple[float, float, str | None]:
    case.prepare(project, size)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        calls = case.call(project, max(1, size // 1000)), case.call(project, size)
        return fresh.submit(measure, project.root, *calls).result()


def report(name: str, small: tuple, large: tuple) -> bool:
    stop, reasons = CASES[name].stop, (small[2], large[2])
    wrong = [r or "passed" for r in reasons if (stop not in (r or "") if stop else r)]
    times, memory = large[0] / small[0], max(large[1], NOISE_MB) / max(small[1], NOISE_MB)
    fault = f"WRONG: {wrong[-1][:300]!r}" if wrong else "STEEP" * (max(times, memory) > MOST)
    print(f"{name:24}{large[0]:7.3f} s {times:5.1f}x {large[1]:6.0f} MB {memory:5.1f}x  {fault}")
    return not fault


def main() -> None:
    names = [name for name in CASES if name.startswith(tuple(sys.argv[1:]) or "")]
    groups: dict[object, list[str]] = {}
    for name in names:
        groups.setdefault(CASES[name].prepare, []).append(name)
    fine = []
    for group in groups.values():
        with scratch_project() as project:
            small = [judged(project, CASES[name], CASES[name].size // 10) for name in group]
            for name, tenth in zip(group, small, strict=True):
                fine.append(report(name, tenth, judged(project, CASES[name], CASES[name].size)))
    sys.exit(not all(fine))


if __name__ == "__main__":
    main()
