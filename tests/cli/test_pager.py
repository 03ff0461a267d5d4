import shlex
import sys

import pytest

from support import PDF, Repo
from terminal import in_terminal

LONG = "".join(f"Step {number} of the form.\n" for number in range(200))


@pytest.fixture
def paged(tmp_path, monkeypatch):
    """The file in which the pager keeps what it was given."""
    kept = tmp_path / "paged.txt"
    script = f"import sys; open({str(kept)!r}, 'w').write(sys.stdin.read())"
    monkeypatch.setenv("SKILLVOUCH_PAGER", shlex.join([sys.executable, "-c", script]))
    monkeypatch.setenv("LINES", "24")
    return kept


def test_only_a_long_diff_on_a_terminal_is_paged(locked, paged):
    locked.write(f"{PDF}/steps.md", "One step.\n")
    assert "+One step." in in_terminal(locked, "diff")[1]
    locked.write(f"{PDF}/steps.md", LONG)
    assert "+Step 199" in locked.run("diff", expect=0).stdout
    assert "+Step 199" in in_terminal(locked, "diff", "--no-pager")[1]
    assert not paged.exists()
    assert in_terminal(locked, "diff") == (0, "")
    assert "+Step 199" in paged.read_text() and "\x1b" not in paged.read_text()


@pytest.mark.parametrize("pager", ["", "absent-pager", "false", "'unclosed"])
def test_without_a_pager_that_works_the_diff_is_printed(locked, pager):
    locked.write(f"{PDF}/steps.md", LONG)
    code, screen = in_terminal(locked, "diff", SKILLVOUCH_PAGER=pager)
    assert code == 0 and "+Step 199" in screen


def test_update_asks_below_the_summary_once_the_pager_has_closed(repo, paged, tmp_path):
    source = Repo.create(tmp_path / "source")
    source.skill("pdf")
    source.commit()
    repo.run("add", source.path.as_uri(), "--yes", expect=0)
    source.write("pdf/steps.md", LONG)
    source.commit("List the steps")
    code, screen = in_terminal(repo, "update", keys="y\n")
    assert code == 0 and "+Step 199" in paged.read_text() and "+Step 199" not in screen
    assert screen.index("List the steps") < screen.index("[y/N]")
