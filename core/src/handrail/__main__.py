"""The `handrail` program."""

import gc
import io
import os
import sys
from contextlib import redirect_stdout


def main() -> None:
    gc.set_threshold(100_000)  # Start-up makes many objects and no garbage to collect.
    argv = sys.argv[1:]
    if argv[:1] == ["hook"] and 2 <= len(argv) <= 4 and all(word[:1].isalpha() for word in argv):
        from handrail.engine import run_hook  # A hook's call need not load the plugins here.

        sys.exit(run_hook(*argv[1:]))
    for stream in (sys.stdout, sys.stderr):
        # On Windows, a pipe has the locale's encoding, which cannot hold every file name.
        if sys.platform == "win32" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    from handrail._loading import load_plugins
    from handrail.cli import run

    with redirect_stdout(sys.stderr):
        plugins = load_plugins(command=argv[0] if argv else "")
    try:
        sys.exit(run(argv, plugins, os.environ))
    except BrokenPipeError:  # As in `handrail scan | head`. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(2)
    finally:
        gc.freeze()  # This skips the garbage collection at exit.


if __name__ == "__main__":
    main()
