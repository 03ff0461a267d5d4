"""The script that the installed hook runs: `python -I -S launch.py AGENT [FOLDER...] [NAME=VALUE...]`.

`-I -S` keeps the working directory, `PYTHON*` variables and `.pth` files out, so the folders to import
from are arguments. So are the variables that say where the user's settings are: a project can set the
environment of hooks.
"""

import gc
import os
import sys


def main(agent: str, *arguments: str) -> None:
    for argument in arguments:
        name, _, value = argument.partition("=")
        if os.path.isabs(argument):
            sys.path.append(argument)
        elif value:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)
    # A usual run then ends before its first collection, and a long scan still has some.
    gc.set_threshold(100_000)
    from skillvouch.agents.gate.run import run

    # Everything is flushed, and tearing the interpreter down would take a tenth of the hook's time.
    os._exit(run(agent))


if __name__ == "__main__":
    main(*sys.argv[1:])
