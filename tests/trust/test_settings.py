import pytest

from skillvouch.actions.changes.base import Base
from skillvouch.pipeline.project import open_project, user_config_path
from support import Repo

LOOSE = '[rules]\nignore-instructions = "off"\ndownload-and-run = "block"\n[trifecta]\nmode = "off"\n'
LOWERED = (("ignore-instructions", "block", "off"), ("trifecta.mode", "warn", "off"))


def test_lowered_rules_are_those_that_the_project_weakened(repo):
    assert open_project(repo.path).lowered_rules == ()
    repo.write("skillvouch.toml", LOOSE)
    assert open_project(repo.path).lowered_rules == LOWERED
    assert open_project(repo.path, trusted=False).lowered_rules == ()


@pytest.mark.parametrize(
    ("user", "project", "lowered"),
    [("off", "off", False), ("off", "warn", False), ("warn", "off", True), ("block", "warn", True)],
)
def test_a_rule_is_lowered_relative_to_the_users_setting(repo, home, user, project, lowered):
    Repo(home).write(user_config_path(), f'[rules]\nmissing-frontmatter = "{user}"\n')
    repo.write("skillvouch.toml", f'[rules]\nmissing-frontmatter = "{project}"\n')
    assert open_project(repo.path).lowered_rules == (("missing-frontmatter", user, project),) * lowered
    assert open_project(user=True).lowered_rules == ()


def test_under_base_the_base_commits_settings_are_named(repo):
    repo.write("skillvouch.toml", LOOSE)
    repo.commit()
    repo.write("skillvouch.toml", '[rules]\nmissing-frontmatter = "off"\n')
    assert Base(open_project(repo.path), "HEAD").project.lowered_rules == LOWERED
