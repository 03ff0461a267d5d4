"""Typing a remedy that skillvouch printed into a shell."""

import os
import re
import subprocess
import sys


def type_remedy(output, program, cwd):
    """Run the first command in `output` that starts with `program`."""
    command = re.search(rf"`({program} [^`]*)`", output)
    assert command, output
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-c", command[1]], cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
