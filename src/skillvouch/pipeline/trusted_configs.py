"""The records of `skillvouch trust`, and opening a project as the hook sees it."""

import os
from contextlib import suppress

from skillvouch.base import limits, userdirs
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import ConfigError, SkillvouchError
from skillvouch.base.files import read_regular, write_atomic
from skillvouch.config import Config, PolicyTable
from skillvouch.config.file import outer_policies, parse_settings, read_beside, read_settings
from skillvouch.pipeline.project import Project, open_project, user_config_path, without_settings
from skillvouch.trust.settings import for_project, for_user, trust_record


def project_for_hooks(start: str, owner: str | None = None) -> Project:
    project = open_project(start, trusted=False, owner=owner)
    data = config_bytes(project)
    if data is not None and is_trusted(project, data):
        return project._replace(config=full_config(project, data))
    return project


def broken_project(start: str | None, owner: str | None) -> Project:
    """One whose lock or config cannot be read. Breaking either must not lift a policy from outside it."""
    policies: list[PolicyTable] = []
    with suppress(ConfigError):
        policies += outer_policies()
    with suppress(ConfigError):
        policies += read_settings(user_config_path()).get("policies", ())
    return without_settings(start, owner)._replace(config=for_user({}, tuple(policies)))


def has_untrusted_settings(project: Project) -> bool:
    """Whether `trust` would change anything for a project that `project_for_hooks` gave."""
    try:
        data = config_bytes(project)
        return data is not None and full_config(project, data) != project.config
    except (SkillvouchError, OSError):
        return False


def config_bytes(project: Project) -> bytes | None:
    if project.user or not os.path.lexists(project.config_path):
        return None
    return read_regular(project.config_path, limits.SETTINGS_BYTES)[0]


def full_config(project: Project, data: bytes) -> Config:
    """Made from the very bytes that were compared with the trusted ones."""
    patterns = dict(project.config.patterns)

    def read(name: str) -> bytes:
        return patterns[name] if name in patterns else read_beside(project.config_path, name)

    return for_project(project.user_config, parse_settings(data, project.config_path, read), trusted=True)


def is_trusted(project: Project, data: bytes) -> bool:
    with suppress(OSError):
        return read_regular(_record(project), limits.SETTINGS_BYTES)[0] == trust_record(data)
    return False


def trust(project: Project, data: bytes) -> None:
    write_atomic(_record(project), trust_record(data), mode=0o600)


def revoke(project: Project) -> bool:
    """False if there was nothing to revoke."""
    try:
        os.unlink(_record(project))
    except FileNotFoundError:
        return False
    return True


def _record(project: Project) -> str:
    # By place too: a waiver for this project's skill says nothing about a copy of the config elsewhere.
    return os.path.join(userdirs.state_dir(), "trusted", digest_of(os.fsencode(project.root))[-32:])
