"""The reader for programs that the table does not list.

Such a program may be a wrapper, as in `rtk git reset --hard`. Its arguments are then judged as a
command, but only if they are unlikely to be its own subcommand, as they are in `dvc rm data`.
"""

from __future__ import annotations

from collections.abc import Sequence

from handrail import Unknown, lazy_pattern
from handrail_shell.call import Call, program_name
from handrail_shell.programs.interpreters import run_file
from handrail_shell.programs.output_folders import by_option_names

_LEADS_TO_COMMAND = {"run", "exec", "x", "proxy", "wrap", "--"}
_ASSIGNMENT_OR_NUMBER = lazy_pattern(r"[A-Za-z_]\w*=.*|[\d.]+[smhd]?")
_FILE_TOOLS = {
    *("rm", "rimraf", "shred", "find", "dd", "truncate", "rsync", "chmod", "chown"),
    *("cat", "head", "tail", "grep", "rg", "sed", "curl", "wget"),
}
"""Other simple programs, such as `cp`, `install` and `test`, are too common as subcommands."""
_MOST_WORDS_BEFORE = 12


def read(call: Call) -> None:
    call.add_to_output(call.input())
    if isinstance(call.program, Unknown):
        call.opaque("the program is computed")
        return
    if ("/" in call.argv[0] or "\\" in call.argv[0]) and run_file(call):
        return
    if command := _after_dashes(call) or _wrapped_command(call):
        call.output.sources.clear()  # The input goes to the wrapped command.
        with call.shell.caused_by(call.record_run()):
            call.execute(command)
    else:
        by_option_names(call)


def _after_dashes(call: Call) -> Sequence[str]:
    """The command in `tool -- COMMAND` or `tool run NAME -- COMMAND`."""
    command = call.flags.get("--", ())
    if len(command) < 2 or not call.shell.programs.find(command[0]):
        return ()
    before = call.operands[: -len(command)]
    return command if not before or {"run", "exec"}.intersection(before) else ()


def _wrapped_command(call: Call) -> Sequence[str]:
    """The command that follows the program's options, or a word such as `run`."""
    words = call.argv[1:]
    may_be_value = False
    for index, word in enumerate(words[:_MOST_WORDS_BEFORE]):
        if word in ("--help", "-h", "--dry-run"):
            break
        if word[:1] == "-" or word in _LEADS_TO_COMMAND or _ASSIGNMENT_OR_NUMBER.fullmatch(word):
            may_be_value = "=" not in word and not word[0].isdigit()
        elif _is_command(call, words[index:]):
            return words[index:]
        elif may_be_value:
            may_be_value = False
        else:
            break
    return ()


def _is_command(call: Call, words: Sequence[str]) -> bool:
    entry = call.shell.programs.find(program_name(words[0], call.shell.programs))
    if entry is None or len(words) < 2:
        return False
    arguments = call.sort(entry, words[1:])
    if call.shell.programs.family(entry.name) in _FILE_TOOLS:
        return bool(arguments.flags) or any(map(call.exists, arguments.operands))
    if arguments.subcommands or entry.language or entry.runs_sql or entry.starts_shell:
        return True
    # Tools such as kubectl and terraform have entries that only list their options.
    is_simple = entry.described or entry.operands or entry.reader
    return not is_simple or entry.reader in ("interpreters:shell", "wrappers:package_runner")
