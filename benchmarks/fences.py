"""The share of real skills that `fence` can close, and a random draw of its proposals to read.

python benchmarks/fences.py CORPUS [--draw 40 --seed 1]
"""

import argparse
import os
import random
import time
from collections import Counter

from skillvouch.actions.fence import plan_fences
from skillvouch.pipeline.project import Project


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", help="a folder of skills")
    parser.add_argument("--draw", type=int, default=0, help="list this many proposals, drawn at random")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    project = Project(os.path.realpath(arguments.corpus))
    skills = [unit for unit in project.units() if unit.kind == "skill"]
    if not skills:
        parser.error(f"there is no skill under {arguments.corpus}")
    started = time.process_time()
    plans = plan_fences(project, skills)
    print(f"{len(skills):,} skills in {time.process_time() - started:.1f} s of CPU time")
    outcomes = Counter(f"{plan.proposal.outcome} {'+'.join(plan.proposal.closes)}".strip() for plan in plans)
    for outcome, count in outcomes.most_common():
        print(f"{count:6,} {count / len(skills):6.1%}  {outcome}")

    proposed = [plan for plan in plans if plan.proposal.outcome == "proposed"]
    for plan in random.Random(arguments.seed).sample(proposed, min(arguments.draw, len(proposed))):
        print(f"{plan.unit.path}\t{plan.proposal.line}")


if __name__ == "__main__":
    main()
