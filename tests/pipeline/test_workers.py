import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

PARENT = """
import multiprocessing, os, sys, threading
from skillvouch.pipeline import workers
from skillvouch.units.model import Unit

def never_finish(unit):
    os.write(1, b"%d\\n" % os.getpid())
    threading.Event().wait()

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    multiprocessing.get_context = lambda method=None: context
    list(workers.judge_in_parallel(never_finish, [Unit(str(n), "skill", str(n)) for n in range(8)], 2))
"""


@pytest.mark.parametrize("start_method", ["fork", "spawn"] if sys.platform == "linux" else ["spawn"])
def test_workers_end_when_their_parent_is_killed(start_method, tmp_path):
    script = tmp_path / "parent.py"
    script.write_text(PARENT)
    with subprocess.Popen([sys.executable, script, start_method], stdout=subprocess.PIPE) as parent:
        workers = [int(parent.stdout.readline()) for _ in range(2)]
        parent.kill()
        try:
            # The pipe closes when the last process that holds it has ended.
            assert parent.communicate(timeout=60)[0] == b""
        except subprocess.TimeoutExpired:
            for worker in workers:
                with suppress(OSError):
                    os.kill(worker, signal.SIGTERM)
            raise
