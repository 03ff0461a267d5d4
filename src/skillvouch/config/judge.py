"""`[judge]`: where `--judge` sends a unit. Only the user's own config can say."""

import os
from typing import NamedTuple
from urllib.parse import urlsplit

from skillvouch.base import limits
from skillvouch.base.errors import ConfigError
from skillvouch.base.files import read_regular
from skillvouch.base.tables import Table

_FEWEST_CHARACTERS = 2_000
_REMEDY = "docs/review.md says how to name an endpoint."


class JudgeSettings(NamedTuple):
    url: str
    model: str
    api_key_env: str = ""
    proxy: str = ""
    part_characters: int = 24_000
    timeout: int = 120


def read_judge_settings(path: str) -> JudgeSettings:
    data = read_regular(path, limits.SETTINGS_BYTES)[0] if os.path.lexists(path) else b""
    file = Table.parse(data, path, ConfigError, _REMEDY)
    if "judge" not in file.values:
        raise ConfigError(
            f"--judge needs an endpoint, and {path} names none. A project's config cannot.",
            'Add a `[judge]` table there, such as url = "http://localhost:11434/v1" and model = "NAME".',
        )
    table, defaults = file.table("judge").only(*JudgeSettings._fields), JudgeSettings("", "")
    settings = JudgeSettings(
        table.get("url", str),
        table.get("model", str),
        table.get("api_key_env", str, defaults.api_key_env),
        table.get("proxy", str, defaults.proxy),
        table.get("part_characters", int, defaults.part_characters),
        table.get("timeout", int, defaults.timeout),
    )
    if not _is_web_address(settings.url):
        raise table.fault("url", "must be an http or https address, with no password or query in it")
    if settings.part_characters < _FEWEST_CHARACTERS:
        raise table.fault("part_characters", f"must be at least {_FEWEST_CHARACTERS}")
    if settings.timeout < 1:
        raise table.fault("timeout", "must be at least 1")
    return settings


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_plain = (
            parts.port != 0 and not (parts.username or parts.query) and url.isascii() and " " not in url
        )
    except ValueError:
        return False
    return is_plain and parts.scheme in ("http", "https") and bool(parts.hostname)
