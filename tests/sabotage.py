"""Running the CLI in a process that is killed, or whose disk fills up, at a chosen write."""

import errno
import multiprocessing
import os
import subprocess
import sys

import in_process
from skillvouch.cli.main import main

# A forked process starts with the rules compiled.
_PROCESSES = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def cut_short(command, cwd, fault, writes_allowed, watched):
    """Like `subprocess.run` with captured text. Only writes under the `watched` folders count."""
    results = _PROCESSES.SimpleQueue()
    arguments = (results, command, cwd, fault, writes_allowed, tuple(map(str, watched)))
    process = _PROCESSES.Process(target=_run, args=arguments)
    process.start()
    process.join()
    if fault == "kill" and process.exitcode == 9:
        return subprocess.CompletedProcess(command, 9, "", "")
    assert process.exitcode == 0
    done = results.get()
    return subprocess.CompletedProcess(command, done.returncode, done.stdout.decode(), done.stderr.decode())


def _run(results, command, cwd, fault, countdown, watched):
    def on_event(event, arguments):
        nonlocal countdown
        creates = event == "open" and arguments[2] & os.O_CREAT
        writes = creates or event in ("os.rename", "os.remove", "os.symlink")
        if writes and any(str(path).startswith(watched) for path in arguments[:2]):
            countdown -= 1
            if countdown < 0 and fault == "kill":
                os._exit(9)
            if countdown < 0 and event != "os.remove":
                named = arguments[1] if event in ("os.rename", "os.symlink") else arguments[0]
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), named)

    sys.addaudithook(on_event)
    results.put(in_process.run(main, command, cwd=cwd, input=b"", env={}))
