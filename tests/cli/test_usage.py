import pytest


@pytest.mark.parametrize(
    "usage",
    [
        "scan [OPTIONS] [PATH]...",
        "edit [OPTIONS] [UNIT]",
        "runtime [OPTIONS] UNIT [PATH]...",
        "remove [OPTIONS] UNIT...",
        "waive [OPTIONS] [UNIT] [RULE]",
    ],
)
def test_help_spells_arguments_as_the_manual_does(repo, usage):
    shown = repo.run(usage.split()[0], "--help", expect=0).stdout
    assert shown.startswith(f"Usage: skillvouch {usage}\n")
    assert "Arguments:" in shown and "--format" in shown
    assert "<str>" not in shown and "<list" not in shown
