"""Teammates upgrade at different times, so whoever makes the lock need a newer reader is told."""


def test_only_the_lock_that_changes_the_format_warns(locked):
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        locked.write(name, "Use tabs.\n")
    runs = (("lock",), ("lock", "--local", "GEMINI.md"), ("lock", "CLAUDE.md"), ("lock", "AGENTS.md"))
    assert ["Upgrade CI" in locked.run(*run, expect=0).stdout for run in runs] == [False, False, True, False]
