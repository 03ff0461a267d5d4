"""The share of ordinary skills that the scanner refuses or warns about.

python benchmarks/false_alarms.py CORPUS [--list]
"""

import argparse
from collections import Counter
from pathlib import Path

from workspace import workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder of skills that are taken to be honest")
    parser.add_argument(
        "--list", action="store_true", help="also count the rules, and list each block finding"
    )
    arguments = parser.parse_args()
    with workspace() as space:
        units = space.report("scan", "--no-cache", cwd=arguments.corpus)["units"]
    skills = [unit for unit in units if unit["kind"] == "skill"]
    for label, group in (
        ("skills", skills),
        ("other units", [unit for unit in units if unit["kind"] != "skill"]),
    ):
        refused, flagged = (
            sum(u["status"] == "refused" for u in group),
            sum(bool(u["findings"]) for u in group),
        )
        if group:
            print(
                f"{len(group):,} {label}: {refused} refused ({refused / len(group):.2%}), "
                f"{flagged} with any finding ({flagged / len(group):.1%})"
            )
    if arguments.list:
        for rule, count in Counter(
            r for u in skills for r in {f["rule"] for f in u["findings"]}
        ).most_common():
            print(f"{count:5} {rule}")
        for unit in units:
            for found in (finding for finding in unit["findings"] if finding["severity"] == "block"):
                print(f"{unit['path']}: {found['file']}:{found['line']} {found['rule']} {found['excerpt']!a}")


if __name__ == "__main__":
    main()
