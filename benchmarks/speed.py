"""Speed, as ratios measured side by side in one run. Linux only: it cuts the network off with `unshare`.

    python benchmarks/speed.py CORPUS [--only scan verify hook scale] [--peers DIR] [--skip-cisco]

The peers are installed from PyPI first, each into a virtual environment of its own.
"""

import argparse
import json
import os
import platform
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from workspace import SKILLVOUCH, Run, Workspace, copy, megabytes, skill_folders, workspace

SKILLS = 300
PEERS = {"skillsentry": "0.1.1", "cisco-ai-skill-scanner": "2.3.2"}
SKILLSENTRY = """
import os, sys
from skillsentry.cli import main
for name in sorted(os.listdir(sys.argv[1])):
    assert main(["check", os.path.join(sys.argv[1], name), "--format", "json"]) in (0, 2)
"""
HASH_LOOP = """
import hashlib, os, sys
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        with open(os.path.join(folder, name), "rb") as file:
            hashlib.sha256(file.read()).hexdigest()
"""
# Proportional set size of a whole process tree, so that workers count and shared pages count once.
PEAK_MEMORY = """
import subprocess, sys, time
from pathlib import Path

def kilobytes(pid):
    try:
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        return own + sum(map(kilobytes, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    except (OSError, IndexError):
        return 0

process, peak = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL), 0
while process.poll() is None:
    peak = max(peak, kilobytes(process.pid))
    time.sleep(0.05)
print(peak)
sys.exit(process.returncode)
"""


def medians(rounds: int, *commands: Callable[[], Run]) -> list[float]:
    """The commands take turns, so that a busy moment falls on all of them."""
    times = [[command().seconds for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def project_of_300(space: Workspace, corpus: Path) -> Path:
    project = space.folder / "project"
    folders = skill_folders(corpus)
    plain = [
        f
        for f in folders
        if not any(p.is_symlink() or (p.name == "SKILL.md" and p.parent != f) for p in f.rglob("*"))
    ]
    for number, folder in enumerate(random.Random(1).sample(plain, min(SKILLS, len(plain)))):
        copy(folder, project / ".claude" / "skills" / f"skill-{number}")
    space.run(SKILLVOUCH, "lock", cwd=project)
    # A refused skill could stop the prompt, and would make `verify` print.
    for unit in space.report("list", cwd=project)["units"]:
        if unit["status"] == "refused":
            shutil.rmtree(project / unit["path"])
    print(f"{len(skill_folders(project))} skills, {megabytes(project / '.claude'):.1f} MB")
    return project


def scan(space: Workspace, project: Path, peers: Path, with_cisco: bool) -> None:
    skills = project / ".claude" / "skills"

    def from_nothing() -> Run:
        shutil.rmtree(space.home / ".cache", ignore_errors=True)
        return space.run(SKILLVOUCH, "scan", "--no-cache", cwd=project)

    cold, ours, theirs = medians(
        5,
        from_nothing,
        lambda: space.run(SKILLVOUCH, "scan", "--no-cache", cwd=project),
        lambda: space.run(
            peers / "skillsentry/bin/python", "-c", SKILLSENTRY, skills, cwd=project, codes=(0,)
        ),
    )
    print(f"scan --no-cache {ours:.2f} s, skillsentry {theirs:.2f} s: {theirs / ours:.1f}x faster")
    print(f"  with the rules not yet compiled: {cold:.2f} s, {theirs / cold:.1f}x faster")
    if with_cisco:
        scanner = peers / "cisco-ai-skill-scanner/bin/skill-scanner"
        cisco = space.run(scanner, "scan-all", skills, "--format", "json", cwd=project).seconds
        print(f"  cisco-ai-skill-scanner {cisco:.1f} s: {cisco / ours:.0f}x faster")


def verify(space: Workspace, project: Path) -> None:
    ours, loop = medians(
        15,
        lambda: space.run(SKILLVOUCH, "verify", "--integrity", cwd=project, codes=(0,)),
        lambda: space.run(sys.executable, "-c", HASH_LOOP, ".claude", cwd=project, codes=(0,)),
    )
    print(f"verify --integrity {ours * 1000:.0f} ms, hash loop {loop * 1000:.0f} ms: {ours / loop:.1f}x")


class Hook:
    """Claude Code's installed hook, in one session of a project."""

    def __init__(self, space: Workspace, project: Path) -> None:
        self._space, self._project = space, project
        space.run(SKILLVOUCH, "hook", "install", "--agent", "claude", cwd=project, codes=(0,))
        settings = json.loads((space.home / ".claude/settings.json").read_text())
        self._command = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def call(self, name: str, codes: tuple[int, ...] = (0,), **fields: object) -> Run:
        project = self._project
        event = {"session_id": project.name, "cwd": str(project), "hook_event_name": name, **fields}
        done = self._space.run("sh", "-c", self._command, cwd=project, stdin=json.dumps(event), codes=codes)
        if done.output and not done.code and name != "SessionStart":
            sys.exit(f"The hook said: {done.output}")
        return done

    def prompt(self) -> Run:
        return self.call("UserPromptSubmit", prompt="Hello.")


def hook(space: Workspace, project: Path) -> None:
    gate, units = Hook(space, project), space.report("list", cwd=project)["units"]
    trusted = Path(next(unit["path"] for unit in units if unit["status"] == "ok")).name
    gate.call("SessionStart", source="startup")
    *calls, python = medians(
        31,
        lambda: gate.call("PreToolUse", tool_name="Skill", tool_input={"skill": trusted}),
        lambda: gate.call("PreToolUse", tool_name="Bash", tool_input={"command": "npm test"}),
        gate.prompt,
        lambda: space.run(sys.executable, "-c", "", cwd=project),
    )
    labels = ("a trusted skill", "a call that concerns no skill", "a prompt")
    for label, seconds in zip(labels, calls, strict=True):
        times = f"{seconds * 1000:.0f} ms, python {python * 1000:.0f} ms"
        print(f"hook, {label} {times}: {seconds / python:.1f}x its time")


def scale(space: Workspace, project: Path) -> None:
    """The same skills ten times over, each copy with a line of its own so that no result is shared."""
    tenfold = space.folder / "tenfold"
    for number in range(10):
        for folder in skill_folders(project):
            target = tenfold / ".claude" / "skills" / f"{folder.name}-{number}"
            copy(folder, target)
            with (target / "SKILL.md").open("a") as file:
                file.write(f"\nCopy {number}.\n")
    metered = (sys.executable, "-c", PEAK_MEMORY, SKILLVOUCH)
    once = space.run(*metered, "scan", "--no-cache", "--format", "json", cwd=project)
    whole = space.run(*metered, "scan", "--format", "json", cwd=tenfold)
    print(
        f"scan of {len(skill_folders(tenfold)):,} skills {whole.seconds:.1f} s, "
        f"of a tenth {once.seconds:.1f} s: {whole.seconds / once.seconds:.1f}x the time, "
        f"{int(whole.output) / 1000:.0f} MB at the peak"
    )
    space.run(SKILLVOUCH, "lock", cwd=tenfold)
    gate = Hook(space, tenfold)
    gate.call("SessionStart", source="startup")
    print(f"  hook, a prompt {medians(5, gate.prompt)[0]:.2f} s")
    shutil.rmtree(space.home / ".cache")
    cold = gate.call("UserPromptSubmit", codes=(0, 2), prompt="Hello.")
    print(f"  hook, a prompt with an empty cache {cold.seconds:.1f} s{', and refused' if cold.code else ''}")


def install_peers(folder: Path, names: list[str]) -> None:
    for name in names:
        if not (folder / name).exists():
            subprocess.run([sys.executable, "-m", "venv", folder / name], check=True)
        subprocess.run(
            [folder / name / "bin/pip", "install", "--quiet", f"{name}=={PEERS[name]}"], check=True
        )


def main() -> None:
    parts = ["scan", "verify", "hook", "scale"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder of skills")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--peers", type=Path, help="keep the peers' environments here")
    parser.add_argument("--skip-cisco", action="store_true", help="it takes minutes")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.offline:
        with tempfile.TemporaryDirectory() as scratch:
            peers = (arguments.peers or Path(scratch)).resolve()
            if "scan" in arguments.only:
                install_peers(peers, ["skillsentry"] if arguments.skip_cisco else list(PEERS))
            unshare = ["unshare", "-n"] if os.geteuid() == 0 else ["unshare", "-rn"]
            sys.exit(subprocess.call([*unshare, sys.executable, *sys.argv, "--offline", "--peers", peers]))
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    with workspace() as space:
        project = project_of_300(space, arguments.corpus)
        if "verify" in arguments.only:
            verify(space, project)
        if "hook" in arguments.only:
            hook(space, project)
        if "scan" in arguments.only:
            scan(space, project, arguments.peers, not arguments.skip_cisco)
        if "scale" in arguments.only:
            scale(space, project)


if __name__ == "__main__":
    main()
