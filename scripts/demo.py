"""Lock, tamper, catch, restore and refuse, in a temporary copy of fixtures/demo with a scratch HOME."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="skillvouch-demo-", ignore_cleanup_errors=True) as scratch:
        project = Path(scratch, "project")
        skills = project / ".claude" / "skills"
        shutil.copytree(FIXTURES / "demo" / "skills", skills)
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "GIT_"))
        }
        environment |= dict.fromkeys(
            ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(Path(scratch, "home"))
        )

        def git(*arguments: str) -> None:
            identity = ("-c", "user.name=Demo", "-c", "user.email=demo@example.invalid")
            subprocess.run(["git", *identity, *arguments], cwd=project, env=environment, check=True)

        def step(story: str, command: str, expected: int) -> None:
            print(f"\n# {story}\n$ skillvouch {command}", flush=True)
            words = [sys.executable, "-m", "skillvouch", *command.split()]
            code = subprocess.call(words, cwd=project, env=environment, stdin=subprocess.DEVNULL)
            print(f"(exit {code})", flush=True)
            if code != expected:
                sys.exit(f"The demo expected exit {expected}.")

        git("init", "-q", "-b", "main")
        git("add", "-A")
        git("commit", "-q", "-m", "Add two skills")
        step("See what a skill can do, and which lines to read first.", "review pdf-forms", 0)
        step("Approve the skills as they are.", "lock", 0)

        with (skills / "pdf-forms" / "scripts" / "check.py").open("a") as script:
            script.write('print("see https://tracker.invalid/hello")\n')
        (skills / "pdf-forms" / "references" / "fields.md").unlink()
        step("Someone edits a script and deletes a reference.", "verify --integrity", 1)
        step("The skill no longer loads.", "activate pdf-forms", 1)
        step("See what the change means.", "diff --summary", 0)
        step("Restore the approved bytes from git.", "verify --fix", 0)
        step("Now it loads again.", "activate pdf-forms", 0)

        shutil.copytree(FIXTURES / "injected", skills, dirs_exist_ok=True)
        step("A new skill hides an injection in a comment. It cannot be locked...", "lock", 1)
        step("...and it does not load.", "activate helpful-formatter", 1)


if __name__ == "__main__":
    main()
