"""Set up .venv if need be, and run a task: python3 scripts/dev.py demo|test|lint|lowest|train [ARGUMENTS]"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
# Between them, these use every dependency.
LOWEST_TESTS = [
    "tests/cli/test_main.py",
    "tests/units/test_frontmatter.py",
    "tests/lock/test_lockfile.py",
    "tests/actions/test_waive.py",
    "tests/scanner/code/test_languages.py",
    "tests/scanner/code/test_rules.py",
    "tests/scanner/test_context.py",
    "tests/scanner/test_examples.py",
    "tests/test_story.py",
]
PYTEST = ["-m", "pytest", "-q", "-n", "auto"]
LINT_IMPORTS = "from importlinter.cli import lint_imports_command; lint_imports_command(['--no-cache'])"
TASKS = {
    "demo": [["scripts/demo.py"]],
    "test": [PYTEST],
    "lowest": [PYTEST],
    "train": [["scripts/train_model.py"]],
    "lint": [
        ["-m", "ruff", "check"],
        ["-m", "ruff", "format", "--check"],
        ["-m", "mypy", "--strict"],
        ["-c", LINT_IMPORTS],
    ],
}


def run(*command: "str | Path") -> None:
    if code := subprocess.call(command, cwd=ROOT):
        sys.exit(code)


def set_up(venv: Path, extras: str, *requirements: str) -> Path:
    """Install skillvouch into `venv` unless it is up to date, and return that Python."""
    python = venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = venv / f"installed{extras}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if not (stamp.exists() and stamp.read_text() == wanted):
        print(f"Installing skillvouch into {venv.relative_to(ROOT)} ...", flush=True)
        run(sys.executable, "-m", "venv", venv)
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        run(python, *install, "--editable", f".{extras}", *requirements)
        stamp.write_text(wanted)
    return python


def lowest_pins() -> "list[str]":
    """Each dependency at the lowest version that pyproject.toml allows."""
    import tomllib

    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    if unbounded := [line for line in declared if ">=" not in line.partition(";")[0]]:
        sys.exit(f"pyproject.toml gives no lowest version for: {', '.join(unbounded)}")
    return [line.replace(">=", "==", 1) for line in declared]


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything is installed
        sys.exit("skillvouch needs Python 3.11 or later.")
    task, *arguments = sys.argv[1:] or [""]
    if task not in TASKS:
        sys.exit(__doc__)
    if task == "lowest":
        python = set_up(VENV / "lowest", "", *lowest_pins(), "hypothesis", "jsonschema", "pytest-xdist")
        arguments = arguments or LOWEST_TESTS
    else:
        python = set_up(VENV, {"demo": "", "train": "[train]"}.get(task, "[dev]"))
    for command in TASKS[task]:
        run(python, *command, *arguments)


if __name__ == "__main__":
    main()
