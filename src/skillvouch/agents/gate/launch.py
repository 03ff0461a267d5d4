"""The script that the installed hook runs.

    python -I -S launch.py AGENT [--refusal-status=N] [FOLDER...] [NAME=VALUE...]

`-I -S` keeps the working directory, `PYTHON*` variables and `.pth` files out, so the folders to import
from are arguments. So are the variables that say where the user's settings are: a project can set the
environment of hooks.
"""

import gc
import os
import sys

STATUS_OPTION = "--refusal-status"
# Without the option, the shell around this script follows every refusal with a complaint of its own.
_OUTDATED = "The gate works, whatever the next line says: `skillvouch hook install` updates this hook."


def main(agent: str, *arguments: str) -> None:
    status, footnote = 2, _OUTDATED
    for argument in arguments:
        name, _, value = argument.partition("=")
        if os.path.isabs(argument):
            sys.path.append(argument)
        elif name == STATUS_OPTION:
            status, footnote = int(value), ""
        elif value:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)
    # A usual run then ends before its first collection, and a long scan still has some.
    gc.set_threshold(100_000)
    from skillvouch.gate.run import run

    # Everything is flushed, and tearing the interpreter down would take a tenth of the hook's time.
    os._exit(run(agent, status, footnote))


if __name__ == "__main__":
    main(*sys.argv[1:])
