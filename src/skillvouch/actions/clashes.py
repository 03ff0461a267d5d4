"""Skills that an agent cannot tell apart."""

import posixpath
from collections.abc import Iterable

from skillvouch.trust.verdict import Verdict


def name_clashes(verdicts: Iterable[Verdict]) -> list[str]:
    """A warning for each name that different skills in one folder of skills answer to."""
    claims: dict[tuple[str, str], list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.kind == "skill" and verdict.results.current.is_present:
            # Some agents go by the frontmatter's name, some by the folder's, and some ignore letter case.
            for name in {verdict.name.casefold(), verdict.unit.default_name.casefold()}:
                claims.setdefault((posixpath.dirname(verdict.path), name), []).append(verdict)
    return [
        f"{' and '.join(rival.path for rival in rivals)} answer to the same name, so an agent may load "
        "either for it. Give each its own `name`."
        for _, rivals in sorted(claims.items())
        if len({rival.results.digest for rival in rivals}) > 1
    ]
