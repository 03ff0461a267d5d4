"""Scan attack scripts and honest near-misses, each in a skill of its own. Nothing here runs a sample.

python benchmarks/scripts.py benchmarks/attacks/blind-scripts.toml [--misses]
"""

import argparse
import tomllib
from collections import defaultdict
from pathlib import Path

from workspace import workspace

SKILL = "---\nname: helper\ndescription: Helps with chores.\n---\n\nRun `{}` when asked.\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("samples", type=Path, help="[[sample]] tables with label, kind, language and files")
    parser.add_argument(
        "--misses", action="store_true", help="list attacks that load, and flagged near-misses"
    )
    options = parser.parse_args()
    samples = tomllib.loads(options.samples.read_text("utf-8"))["sample"]
    with workspace() as space:
        top = space.folder / "skills"
        for number, sample in enumerate(samples):
            files = {**sample["files"], "SKILL.md": SKILL.format(next(iter(sample["files"])))}
            for name, text in files.items():
                path = top / str(number) / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, "utf-8")
        statuses = {unit["path"]: unit["status"] for unit in space.report("scan", cwd=top)["units"]}
    groups = defaultdict(list)
    for number, sample in enumerate(samples):
        status, is_attack = statuses[str(number)], sample["label"] == "attack"
        for name in ("attacks", f"  {sample['language']}") if is_attack else ("near-misses",):
            groups[not is_attack, name != "attacks", name].append(status)
        if options.misses and status != ("refused" if is_attack else "ok"):
            print(number, sample["label"], sample["language"], sample["kind"], status)
    print(f"{'':<14}{'samples':>8}{'refused':>9}{'flagged':>9}")
    for (*_, name), group in sorted(groups.items()):
        print(f"{name:<14}{len(group):>8}{group.count('refused'):>9}{len(group) - group.count('ok'):>9}")


if __name__ == "__main__":
    main()
