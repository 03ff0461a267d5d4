"""The real CLI at a terminal."""

import os
import pty
import subprocess
import sys

COMMAND = [sys.executable, "-m", "skillvouch"]


def in_terminal(repo, *arguments, keys="", **env):
    """Run with a terminal on all three streams, and return the exit code and the screen."""
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = subprocess.Popen(
        [*COMMAND, *arguments], cwd=repo.path, env=os.environ | {"TERM": "xterm"} | env, **streams
    )
    os.close(terminal)
    os.write(screen, keys.encode())
    output = b""
    try:
        while chunk := os.read(screen, 65536):
            output += chunk
    except OSError:
        pass
    os.close(screen)
    return process.wait(), output.decode()
