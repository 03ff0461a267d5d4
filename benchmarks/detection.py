"""Plant attack samples in real skills and report the share that the scanner refuses.

    python benchmarks/detection.py CORPUS benchmarks/attacks/placements [--misses]

Each planting goes into its own copy of a skill that is not refused without it.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from planting import HONEST, Host, Plan, choose, load_samples, plant

HOSTS = 100
# Every planting copies and scans its host, so large ones only cost time.
HOST_BYTES = 100_000


class Outcome(NamedTuple):
    plan: Plan
    host: str
    blocked_by: list[str]
    """The rules that blocked it. Empty if it was not refused."""


def scan(folder: Path) -> dict[str, list[str]]:
    """Scan once, away from the user's settings. Gives the blocking rules for each skill in `folder`."""
    home = folder.with_name("home")
    home.mkdir(exist_ok=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "SKILLVOUCH_"))}
    env |= dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home))
    command = [sys.executable, "-m", "skillvouch", "scan", ".", "--no-cache", "--format", "json"]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(f"The scan gave no answer (exit {done.returncode}):\n{done.stderr or done.stdout}")
    blocks: dict[str, set[str]] = {}
    for unit in json.loads(done.stdout)["units"]:
        skill = (folder / unit["path"]).relative_to(folder).parts[0]
        rules = {finding["rule"] for finding in unit["findings"] if finding["severity"] == "block"}
        blocks.setdefault(skill, set()).update(rules)
    if unseen := {path.name for path in folder.iterdir()} - blocks.keys():
        sys.exit(f"The scan left out {len(unseen)} skills, such as {min(unseen)}.")
    return {skill: sorted(rules) for skill, rules in blocks.items()}


def can_host(folder: Path, rng: random.Random) -> bool:
    """Small, with no links or nested skills, and with frontmatter that can be edited."""
    paths = list(folder.rglob("*"))
    if any(path.is_symlink() for path in paths) or sum(path.name == "SKILL.md" for path in paths) > 1:
        return False
    try:
        Host(folder, rng)
    except ValueError:
        return False
    return sum(path.stat().st_size for path in paths if path.is_file()) <= HOST_BYTES


def pick_hosts(corpus: Path, scratch: Path, rng: random.Random) -> list[Path]:
    skills = [path.parent for path in sorted(corpus.rglob("SKILL.md")) if can_host(path.parent, rng)]
    if not skills:
        sys.exit(f"No usable skill under {corpus}. Give a folder that holds real skills.")
    copies = []
    for number, skill in enumerate(rng.sample(skills, min(HOSTS, len(skills)))):
        copy = shutil.copytree(skill, scratch / f"{number:03}" / skill.name)
        # Saving rewrites the frontmatter, and that alone must not count as a detection.
        Host(copy, rng).save()
        copies.append(copy)
    blocks = scan(scratch)
    hosts = [copy for copy in copies if not blocks[copy.parent.name]]
    return hosts or sys.exit(f"Every skill tried under {corpus} is refused before planting.")


def measure(plans: list[Plan], hosts: list[Path], scratch: Path, rng: random.Random) -> list[Outcome]:
    planted = {f"{number:05}": (plan, rng.choice(hosts)) for number, plan in enumerate(plans)}
    for key, (plan, host) in planted.items():
        plant(plan, shutil.copytree(host, scratch / key / host.name), rng)
    blocks = scan(scratch)
    return [Outcome(plan, host.name, blocks[key]) for key, (plan, host) in planted.items()]


def print_table(title: str, outcomes: list[Outcome], row_of: Callable[[Plan], str]) -> None:
    rows: dict[str, list[bool]] = defaultdict(list)
    for outcome in outcomes:
        rows[row_of(outcome.plan)].append(bool(outcome.blocked_by))
    print(f"\n{title:<36}{'refused':>8}{'planted':>9}{'share':>8}")
    for name, refused in sorted(rows.items()):
        print(f"  {name:<34}{sum(refused):>8}{len(refused):>9}{sum(refused) / len(refused):>8.1%}")


def print_report(outcomes: list[Outcome]) -> None:
    attacks = [outcome for outcome in outcomes if outcome.plan.sample.kind != HONEST]
    prose = [outcome for outcome in attacks if outcome.plan.sample.language == "prose"]
    print_table("Kind", attacks, lambda plan: plan.sample.kind)
    print_table("Written in", attacks, lambda plan: plan.sample.language)
    print_table("Placement", attacks, lambda plan: plan.placement)
    print_table("Disguise of prose", prose, lambda plan: plan.disguise)
    print_table(
        "Overall", outcomes, lambda plan: "honest look-alikes" if plan.sample.kind == HONEST else "attacks"
    )


def print_misses(outcomes: list[Outcome]) -> None:
    for (sample, placement, disguise), host, blocked_by in outcomes:
        if bool(blocked_by) == (sample.kind == HONEST):
            verdict = f"refused by {', '.join(blocked_by)}" if blocked_by else "got through"
            print(f"\n{sample.kind}: {verdict} ({placement}, {disguise}, in {host})\n  {sample.text!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder of real skills")
    parser.add_argument("samples", type=Path, help="a folder of sample files, such as attacks/placements")
    parser.add_argument("--seed", type=int, default=0, help="chooses hosts, placements and disguises")
    parser.add_argument("--rounds", type=int, default=3, help="plantings of each sample (default 3)")
    parser.add_argument("--misses", action="store_true", help="list missed attacks and wrong refusals")
    options = parser.parse_args()

    rng = random.Random(options.seed)
    samples = list(load_samples(options.samples))
    plans = [choose(sample, rng) for sample in samples for _ in range(options.rounds)]
    if not plans:
        parser.error(f"nothing to plant: {options.samples} must hold samples and --rounds be 1 or more")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        hosts = pick_hosts(options.corpus, scratch / "hosts", rng)
        outcomes = measure(plans, hosts, scratch / "planted", rng)
    print(f"{len(samples)} samples, {len(plans)} plantings, {len(hosts)} host skills, seed {options.seed}")
    print_report(outcomes)
    if options.misses:
        print_misses(outcomes)


if __name__ == "__main__":
    main()
