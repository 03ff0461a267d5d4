"""What the benchmarks share: copies of real skills, and commands run away from the user's settings."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

SKILLVOUCH = str(Path(sys.executable).with_name("skillvouch"))

# In a process of its own, because a child's peak memory starts at that of its parent.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
"""


class Metered(NamedTuple):
    units: list[Any]
    processor_seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.processor_seconds:5.1f} s {self.peak_megabytes:4.0f} MB"


class Run(NamedTuple):
    code: int
    output: str
    seconds: float


class Workspace:
    """A scratch folder with a HOME of its own. Commands get an emptied environment."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir(parents=True)
        self.environment = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def run(self, *command: str | Path, cwd: Path, stdin: str = "", codes: tuple[int, ...] = (0, 1)) -> Run:
        started = time.perf_counter()
        done = subprocess.run(
            command, cwd=cwd, env=self.environment, input=stdin.encode(), capture_output=True
        )
        seconds = time.perf_counter() - started
        if done.returncode not in codes:
            sys.exit(f"{command} exited {done.returncode}:\n{(done.stderr or done.stdout)[-2000:].decode()}")
        return Run(done.returncode, done.stdout.decode(errors="replace"), seconds)

    def report(self, *arguments: str, cwd: Path) -> Any:
        return json.loads(self.run(SKILLVOUCH, *arguments, "--format", "json", cwd=cwd).output)

    def metered_scan(self, cwd: Path, prefix: tuple[str, ...] = ()) -> Metered:
        """POSIX only."""
        scan = (SKILLVOUCH, "scan", "--no-cache", "--format", "json")
        report, _, usage = (
            self.run(sys.executable, "-c", _METER, *prefix, *scan, cwd=cwd).output.strip().rpartition("\n")
        )
        return Metered(json.loads(report)["units"], *map(float, usage.split()))

    def git(self, *arguments: str | Path, cwd: Path) -> str:
        identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
        return self.run("git", *identity, *arguments, cwd=cwd, codes=(0,)).output


@contextmanager
def workspace() -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="skillvouch-benchmark-") as folder:
        yield Workspace(Path(folder).resolve())


def skill_folders(corpus: Path) -> list[Path]:
    folders = sorted(Path(folder) for folder, _, names in os.walk(corpus) if "SKILL.md" in names)
    return folders or sys.exit(f"There is no skill under {corpus}.")


def copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"))


def megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
