"""Set up .venv if need be, then run a task: python3 scripts/dev.py demo|test|lint [ARGUMENT...]"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "demo": [["scripts/demo.py"]],
    "test": [["-m", "pytest", "-q", "-n", "auto"]],
    "lint": [["-m", "ruff", "check"], ["-m", "ruff", "format", "--check"], ["-m", "mypy", "--strict"]],
}


def run(*command: "str | Path") -> None:
    if code := subprocess.call(command, cwd=ROOT):
        sys.exit(code)


def set_up(extras: str) -> None:
    stamp = VENV / f"installed{extras}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing skillvouch into .venv ...", flush=True)
    run(sys.executable, "-m", "venv", VENV)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extras}")
    stamp.write_text(wanted)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything is installed
        sys.exit("skillvouch needs Python 3.11 or later.")
    task, *arguments = sys.argv[1:] or [""]
    if task not in TASKS:
        sys.exit(__doc__)
    set_up("" if task == "demo" else "[dev]")
    for command in TASKS[task]:
        run(PYTHON, *command, *arguments)


if __name__ == "__main__":
    main()
