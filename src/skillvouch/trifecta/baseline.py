"""A baseline of recorded runs of an agent, for noticing a tool call that departs from them."""

from collections.abc import Iterable, Sequence

Step = str | Sequence[str | None]
"""A tool's name, or a name and the host it called: the items of `Guard.history`."""


class Baseline:
    """Knows which tool followed which, and which hosts each tool called."""

    def __init__(self, runs: Iterable[Iterable[Step]]) -> None:
        self._orders: set[tuple[str | None, str | None]] = set()
        self._calls: set[tuple[str | None, str | None]] = set()
        for run in runs:
            previous = None
            for step in run:
                tool, host = (step, None) if isinstance(step, str) else step
                self._orders.add((previous, tool))
                self._calls.add((tool, host))
                previous = tool

    def departure(self, previous: str | None, tool: str, host: str | None) -> str | None:
        """How a call departs from every recorded run, or None if it does not."""
        if all(tool != known for known, _ in self._calls):
            return f"no recorded run uses {tool}"
        if (previous, tool) not in self._orders:
            return f"no recorded run calls {tool} " + (f"after {previous}" if previous else "first")
        if (tool, host) not in self._calls:
            return f"no recorded run sends {tool} to {host or 'an unnamed host'}"
        return None
