"""Which skillvouch commands the model may run unasked."""

import pytest

from skillvouch.trust.approval import to_run


@pytest.mark.parametrize(
    "line", ["-C -C lock", "-C list lock", "update --ref --dry-run", "prune --yes", "edit pdf", "runtime pdf"]
)
def test_asked(line):
    assert to_run(line.split())


@pytest.mark.parametrize(
    "line", ["-C edit list", "update --dry-run", "prune --dry-run", "edit --stop", "outdated lock"]
)
def test_unasked(line):
    assert not to_run(line.split())
