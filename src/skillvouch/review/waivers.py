"""Waivers: writing one into `skillvouch.toml`, and noticing those that no longer do anything."""

import os
from collections.abc import Sequence
from typing import Any

from skillvouch import limits
from skillvouch.config import Waiver
from skillvouch.config_file import read_settings
from skillvouch.discovery.text import encoding_of
from skillvouch.files import exclusive, read_regular, write_atomic
from skillvouch.project import Project
from skillvouch.trust import Verdict


def stale_waivers(project: Project, verdicts: Sequence[Verdict], *, every_unit: bool) -> list[str]:
    """A warning for each waiver that has expired, or that covers no finding."""
    today = project.policy().today
    judged = {verdict.path for verdict in verdicts}
    used = {waiver for verdict in verdicts for _, waiver in verdict.waived}
    # The user's waivers are shared between projects, so one for a unit that is not here means nothing.
    own = (
        read_settings(project.config_path).get("waivers", ()) if every_unit and project.config.waivers else ()
    )
    warnings = []
    for waiver in project.config.waivers:
        if waiver in used or not (waiver.unit in judged or waiver in own):
            continue
        state = f"expired on {waiver.expires}" if waiver.expired(today) else "is unused: it covers no finding"
        warnings.append(f"The waiver of {waiver.rule} for {waiver.unit} {state}. Remove it, or waive again.")
    return warnings


def write_waiver(path: str, waiver: Waiver) -> None:
    """Add `waiver`, keeping the file's comments, encoding and line endings.

    One for the same unit and rule is rewritten in place if it names the same findings, as when it is renewed.
    """
    from datetime import date

    import tomlkit

    with exclusive(path):
        data = read_regular(path, limits.SETTINGS_BYTES)[0] if os.path.lexists(path) else b""
        mark, encoding = encoding_of(data)
        text = data[len(mark) :].decode(encoding)
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        fields: dict[str, Any] = {**waiver._asdict(), "findings": list(waiver.findings)}
        expires = fields.pop("expires")
        if not document.get("waivers"):
            document.pop("waivers", None)
            document["waivers"] = tomlkit.aot()
        rows: Any = document["waivers"]
        same = [
            row for row in rows if all(row.get(key) == fields[key] for key in ("unit", "rule", "findings"))
        ]
        if not same:
            rows.append(fields)
        row = same[0] if same else rows[-1]
        row["reason"] = waiver.reason
        if expires:
            row["expires"] = date.fromisoformat(expires)
        else:
            row.pop("expires", None)
        written = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
        write_atomic(path, mark + written.encode(encoding))
