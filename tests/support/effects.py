"""A small project, and one-line summaries of effects for tables of cases."""

from handrail import Delete, FileEffect, Opaque, Read, Run, Script, Send, Write

FILES = (
    "src/app.py src/util.py src/pkg/deep.py src/.hidden build/a.o build/out.log dist/app.js "
    ".env notes.md"
)


def furnish(project):
    project.use(only=["shell", "code"])
    for name in FILES.split():
        project.write(name, "one two\n")
    (project.root / "link").symlink_to("src")
    return project


def _place(project, path):
    if path.is_relative_to(project.root):
        return path.relative_to(project.root).as_posix()
    return path.as_posix().replace(str(project.root.parent), "~")


def _file(project, effect):
    if effect.path:
        name = _place(project, effect.path)
    else:
        name = f"?in:{_place(project, effect.within)}" if effect.within else "?"
    name = f"{effect.remote}:{name}" if effect.remote else name
    if isinstance(effect, Delete):
        verb = "move" if effect.moved_to else "sweep" if effect.bulk else "delete"
    elif isinstance(effect, Read):
        verb = "show" if effect.shown else "use"
    else:
        verb = effect.mode.replace("replace", "write")
    return f"{verb}{'-r' * effect.recursive} {name}"


def summary(project, command, effects=None):
    """What a command does to files and the network, as in `delete-r src, show .env`."""
    lines = []
    for effect in effects or project.effects(command):
        if isinstance(effect, FileEffect):
            lines.append(_file(project, effect))
        elif isinstance(effect, Send):
            files = [_place(project, file) for file in effect.files]
            lines.append(" ".join([effect.method, effect.destination, *files]))
        elif isinstance(effect, Opaque):
            lines.append("opaque")
        elif isinstance(effect, Script) and effect.language == "sql":
            lines.append(f"sql {effect.source.strip()}")
    return ", ".join(lines)


def runs(project, command):
    return [effect for effect in project.effects(command) if isinstance(effect, Run)]


def writes(project, command):
    return [effect for effect in project.effects(command) if isinstance(effect, Write)]


def wrong(table, answer):
    """The rows of `command => expected` that `answer` gets wrong. `⏎` is a line break."""
    rows = [line.rpartition(" =>")[::2] for line in table.strip().split("\n")]
    got = [(command, answer(command.replace("⏎", "\n")), want.strip()) for command, want in rows]
    return "\n".join(f"{c}  gave [{a}], not [{want}]" for c, a, want in got if a != want)
