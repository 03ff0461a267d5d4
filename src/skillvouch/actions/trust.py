"""`trust`: letting a project's looser settings count in hooks."""

from skillvouch.base import audit
from skillvouch.base.errors import SkillvouchError
from skillvouch.config import Config
from skillvouch.pipeline import trusted_configs
from skillvouch.pipeline.project import open_project

_SETTING_NAMES = {"tools": "[tools]", "rules": "[rules]", "units": "[units]", "egress": "[guard] egress"}


def trust_config(start: str) -> tuple[str, list[str]]:
    """Trust the config of the project at `start`. Returns its path, and the settings that now count too."""
    project = open_project(start, trusted=False)
    data = trusted_configs.config_bytes(project)
    if data is None:
        raise SkillvouchError(
            f"{project.root} has no skillvouch.toml, so there is nothing to trust.",
            "Run this in a project that has one. Your own settings always count.",
        )
    gained = _differences(project.config, trusted_configs.full_config(project, data))
    trusted_configs.trust(project, data)
    audit.record("trust", "approved", root=project.root)
    return project.config_path, gained


def revoke_trust(start: str) -> tuple[str, bool]:
    """Returns the config's path, and whether it was trusted."""
    project = open_project(start, trusted=False)
    return project.config_path, trusted_configs.revoke(project)


def _differences(tightened: Config, full: Config) -> list[str]:
    waivers = [waiver for waiver in full.waivers if waiver not in tightened.waivers]
    lines = [f"waiver of {waiver.rule} for {waiver.unit}: {waiver.reason}" for waiver in waivers]
    # `exclude` never hides what an agent loads.
    for field in sorted(set(Config._fields) - {"waivers", "exclude"}):
        before, after = getattr(tightened, field), getattr(full, field)
        name = _SETTING_NAMES.get(field) or "[{}] {}".format(*field.partition("_")[::2])
        if isinstance(after, dict):
            lines += [
                f"{name} {key} = {_shown(value)}" for key, value in after.items() if before.get(key) != value
            ]
        elif before != after:
            lines.append(f"{name} = {_shown(after)}")
    return lines


def _shown(value: object) -> str:
    if hasattr(value, "_asdict"):
        return (
            "{" + ", ".join(f"{key} = {_shown(item)}" for key, item in value._asdict().items() if item) + "}"
        )
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)
