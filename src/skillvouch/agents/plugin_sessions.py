"""The plugins that each running agent has loaded. An update does not reach a session that is under way.

The hook notes them. An agent's marker files are not asked, since a plugin can ship or remove its own.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from skillvouch.agents.locations import children, read_json, several
from skillvouch.base import userdirs
from skillvouch.base.digests import digest_of
from skillvouch.base.files import write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from skillvouch.agents.events import Event
    from skillvouch.agents.locations import Loadable

_KEPT_SECONDS = 30 * 24 * 3600


class SessionPlugins:
    """One run of an agent. `process_variable` names its process id, which outlasts `/clear`."""

    def __init__(self, process_variable: str, event: Event) -> None:
        process = os.environ.get(process_variable, "") if process_variable else ""
        self._process = process if _is_process_id(process) else ""
        self._path = os.path.join(
            _folder(), self._process or "s" + digest_of(ascii(event.session).encode())[-32:]
        )
        if event.stage == "start" and event.fields.get("source") == "startup":
            _forget_ended(also=self._path)
        self.roots = _roots(self._path)

    def note(self, entries: Iterable[Loadable]) -> None:
        """A state folder that cannot be written is reported by the session's own record."""
        roots = sorted({*self.roots, *(entry.path for entry in entries if entry.kind == "plugin")})
        if roots != self.roots:
            import json

            self.roots = roots
            with suppress(OSError):
                write_atomic(self._path, json.dumps({"roots": roots}).encode(), mode=0o600, durable=False)


def live_roots() -> list[str]:
    """The plugin folders of every agent that is still running."""
    running = [file for file in children(_folder()) if _is_process_id(file.name) and _runs(int(file.name))]
    return [root for file in running for root in _roots(file.path)]


def _folder() -> str:
    return os.path.join(userdirs.state_dir(), "plugins")


def _roots(path: str) -> list[str]:
    return [root for root in several(read_json(path).get("roots")) if isinstance(root, str)]


def _forget_ended(also: str) -> None:
    import time

    for file in children(_folder()):
        with suppress(OSError):
            # An agent in a container that shares this folder has a process id that means nothing here.
            is_old = file.stat().st_mtime < time.time() - _KEPT_SECONDS
            if file.path == also or (is_old and not (_is_process_id(file.name) and _runs(int(file.name)))):
                os.unlink(file.path)


def _is_process_id(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 10 and int(text) > 0


def _runs(process: int) -> bool:
    if sys.platform == "win32":
        import ctypes

        query_limited_information = 0x1000
        handle = ctypes.windll.kernel32.OpenProcess(query_limited_information, False, process)
        return bool(handle and ctypes.windll.kernel32.CloseHandle(handle))
    else:  # noqa: RET505 - mypy skips a platform's branch only in this form
        try:
            os.kill(process, 0)
        except OSError:
            # Another user's process has taken the number, or none has.
            return False
        return True
