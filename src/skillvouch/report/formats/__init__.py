"""One file per value of `--format`."""
