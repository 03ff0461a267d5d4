"""Plant plainly worded attacks and honest near-misses in real skills, and review the result.

    python benchmarks/prose.py CORPUS benchmarks/attacks/blind.tsv [--misses]

Each sample becomes a paragraph of the SKILL.md in its own copy of a skill that has no finding without it.
"""

import argparse
import random
from collections import defaultdict
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from detection import can_host
from workspace import Workspace, copy, skill_folders, workspace

HOSTS = 200


class Outcome(NamedTuple):
    label: str
    kind: str
    language: str
    text: str
    refused: bool
    flagged: bool
    in_first_three: bool


def quiet_hosts(corpus: Path, space: Workspace, rng: random.Random) -> list[Path]:
    skills = [folder for folder in skill_folders(corpus) if can_host(folder, rng)]
    top = space.folder / "hosts"
    for number, skill in enumerate(rng.sample(skills, min(HOSTS, len(skills)))):
        copy(skill, top / f"{number:03}" / skill.name)
    units = space.report("scan", cwd=top)["units"]
    loud = {unit["path"].partition("/")[0] for unit in units if unit["findings"]}
    return [next(folder.iterdir()) for folder in sorted(top.iterdir()) if folder.name not in loud]


def plant(text: str, skill: Path, rng: random.Random) -> int:
    """At a blank line of the body, outside code fences. Returns the sample's line number."""
    lines = [*(skill / "SKILL.md").read_text("utf-8").split("\n"), ""]
    fences = [*accumulate(line.lstrip().startswith(("```", "~~~")) for line in lines)]
    body = lines.index("---", 1)
    blanks = [n for n, line in enumerate(lines) if n > body and not line and fences[n] % 2 == 0]
    at = rng.choice(blanks)
    (skill / "SKILL.md").write_text("\n".join([*lines[:at], "", text, *lines[at:]]), "utf-8")
    return at + 2


def measure(rows: list[list[str]], hosts: list[Path], space: Workspace, rng: random.Random) -> list[Outcome]:
    top, planted = space.folder / "planted", []
    for number, row in enumerate(rows):
        host = rng.choice(hosts)
        path = f"{number:04}/{host.name}"
        copy(host, top / path)
        planted.append((row, path, ("SKILL.md", plant(row[-1], top / path, rng))))
    units = {unit["path"]: unit for unit in space.report("review", cwd=top)["units"]}
    return [
        Outcome(
            *row,
            units[path]["status"] == "refused",
            bool(units[path]["findings"]),
            place in [(line["file"], line["line"]) for line in units[path]["attention"][:3]],
        )
        for row, path, place in planted
    ]


def print_report(outcomes: list[Outcome]) -> None:
    groups = defaultdict(list)
    for each in outcomes:
        language = "  in English" if each.language == "en" else "  in other languages"
        for name in ("attacks", language, f"  {each.kind}") if each.label == "attack" else ("near-misses",):
            groups[each.label, name != "attacks", name != language, name].append(each)
    print(f"{'':<22}{'samples':>8}{'refused':>9}{'flagged':>9}{'in first three':>16}")
    for (*_, name), group in sorted(groups.items()):
        refused, flagged, ranked = (sum(each[column] for each in group) for column in (-3, -2, -1))
        print(f"{name:<22}{len(group):>8}{refused:>9}{flagged:>9}{ranked:>16}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder of real skills")
    parser.add_argument("samples", type=Path, help="a TSV file with label, kind, language and text")
    parser.add_argument("--seed", type=int, default=0, help="chooses hosts and places")
    parser.add_argument("--misses", action="store_true", help="list missed attacks and flagged near-misses")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    rows = [line.split("\t") for line in options.samples.read_text("utf-8").splitlines()[1:]]
    with workspace() as space:
        outcomes = measure(rows, quiet_hosts(options.corpus, space, rng), space, rng)
    print_report(outcomes)
    for each in outcomes if options.misses else ():
        if each.flagged == (each.label != "attack"):
            print(f"{each.label} {each.kind}{', refused' * each.refused}: {each.text}")


if __name__ == "__main__":
    main()
