"""The `handrail` program."""

import os
import sys
from pathlib import Path

from handrail._plugins import Plugins
from handrail.cli import run


def main() -> None:
    sys.exit(run(sys.argv[1:], Plugins(), os.environ, Path.cwd()))


if __name__ == "__main__":
    main()
