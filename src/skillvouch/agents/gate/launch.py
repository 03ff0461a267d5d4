"""Installed hooks run this file by its path, so it must not move. The work is in `skillvouch.gate.run`."""

import gc
import os
import sys

if __name__ == "__main__":
    sys.path += filter(os.path.isabs, sys.argv[2:])
    # A usual run then ends before its first collection, and a long scan still has some.
    gc.set_threshold(100_000)
    from skillvouch.gate.run import main

    main(*sys.argv[1:])
