"""Running the CLI or the hook inside the test's own process, which spares start-up and compiling the rules.

Tests with the `real_process` mark start a real process instead. They hold the contract.
"""

import contextlib
import io
import os
import subprocess
import sys
from unittest.mock import patch

enabled = True


def run(entry_point, arguments, *, cwd, input, env):
    """Like `subprocess.run` with captured bytes. `entry_point` returns its exit code, or exits."""
    stdin, stdout, stderr = (
        io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", write_through=True) for data in (input, b"", b"")
    )
    with (
        patch.multiple(sys, argv=["skillvouch", *arguments], stdin=stdin, stdout=stdout, stderr=stderr),
        patch.dict(os.environ, env),
        patch("gc.freeze"),
        contextlib.chdir(cwd),
    ):
        try:
            code = entry_point()
        except SystemExit as end:
            code = end.code
    return subprocess.CompletedProcess(
        arguments, code or 0, stdout.buffer.getvalue(), stderr.buffer.getvalue()
    )
