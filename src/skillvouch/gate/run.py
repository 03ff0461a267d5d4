"""One event in, one answer out. Whatever goes wrong on the way is a refusal."""

from __future__ import annotations

import _thread
import faulthandler
import os
import sys

from skillvouch.agents import registry
from skillvouch.agents.base import REFUSED, STATUS_OPTION, Agent
from skillvouch.agents.events import Answer, Event, MalformedEvent, Request, parse_event
from skillvouch.agents.locations import Workspace
from skillvouch.base import limits, userdirs
from skillvouch.base.files import read_regular
from skillvouch.base.paths import ancestors, is_within
from skillvouch.gate import files, instructions, protected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_GRACE_SECONDS = 3
# Without the status option, the shell around the launcher follows every refusal with a complaint of its own.
_OUTDATED = "The gate works, whatever the next line says: `skillvouch hook install` updates this hook."


def main(agent_name: str, *arguments: str) -> None:
    """The installed hook: `python -I -S launch.py AGENT [--refusal-status=N] [FOLDER...] [NAME=VALUE...]`.

    `-I -S` keeps the working directory, `PYTHON*` variables and `.pth` files out, so the folders to import
    from are arguments. So are the variables that locate the user's settings, which a project could set.
    """
    status, footnote = REFUSED, _OUTDATED
    for name, _, value in (word.partition("=") for word in arguments if not os.path.isabs(word)):
        if name == STATUS_OPTION:
            status, footnote = int(value), ""
        elif value:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)
    # Everything is flushed, and tearing the interpreter down would take a tenth of the hook's time.
    os._exit(run(agent_name, status, footnote))


def run(agent_name: str, refusal_status: int = 0, footnote: str = "") -> int:
    """Answer the event on stdin, and return the exit code.

    Agents take JSON with any other text around it for an allow, and a shell's start-up file may print some.
    So the installed hook gives a `refusal_status`: a refusal then also exits with it, the reason on stderr.
    """
    agent = registry.load(agent_name)

    def fail(cause: str) -> int:
        message = f"skillvouch refused this because {cause}"
        if reply := agent.failure_reply(message):
            _send(reply)
        elif refusal_status and agent.prefers_stdout:
            print(message, flush=True)
        print(message, file=sys.stderr, flush=True)
        return refusal_status or REFUSED

    with _Watchdog(fail):
        try:
            fields = parse_event(sys.stdin.buffer.read())
            agent = registry.sender_of(fields, agent_name)
            event = Event(agent.translate(fields), agent.stages)
            if event.stage == "start" and agent.name != agent_name:
                agent.mark_gated()
            given = answer(agent, event)
            if reply := agent.reply(event, given):
                _send(reply)
            # Such an agent heeds the JSON if it can parse it, so a question that is lost becomes a refusal.
            holds_back = given.outcome == "deny" or (given.outcome == "ask" and agent.prefers_stdout)
            if not (holds_back and refusal_status):
                return 0
            print(f"{given.reason}\n{footnote}".rstrip(), file=sys.stderr, flush=True)
            return refusal_status
        except MalformedEvent as fault:
            return fail(f"the agent's event is malformed: {fault}.")
        except BaseException as error:
            if os.environ.get("SKILLVOUCH_TRACEBACK"):
                sys.excepthook(type(error), error, error.__traceback__)
            return fail(_cause(error))


def _send(reply: dict[str, object]) -> None:
    import json

    print(json.dumps(reply), flush=True)


class _Watchdog:
    """Ends the process with a refusal before the agent gives up on it."""

    def __init__(self, fail: Callable[[str], int]) -> None:
        self._fail = fail
        self._running = _thread.allocate_lock()

    def __enter__(self) -> None:
        self._running.acquire()
        _thread.start_new_thread(self._watch, ())
        self._nowhere = os.open(os.devnull, os.O_WRONLY)
        # For code that never lets go of the GIL. This exits 1, which the installed command turns into 2.
        faulthandler.dump_traceback_later(
            limits.HOOK_WATCHDOG_SECONDS + _GRACE_SECONDS, exit=True, file=self._nowhere
        )

    def __exit__(self, *_: object) -> None:
        faulthandler.cancel_dump_traceback_later()
        os.close(self._nowhere)
        self._running.release()

    def _watch(self) -> None:
        if not self._running.acquire(timeout=limits.HOOK_WATCHDOG_SECONDS):
            cause = (
                f"the check did not end within {limits.HOOK_WATCHDOG_SECONDS} seconds. `skillvouch verify` "
                "and `skillvouch --user verify` scan the skills ahead of time; then try again."
            )
            os._exit(self._fail(cause))


def _cause(error: BaseException) -> str:
    """An error's own text, and the name of a file, may come from a skill."""
    if not isinstance(error, OSError) or not error.errno:
        return f"the gate crashed with {type(error).__name__}. `skillvouch doctor` checks the install."
    cause = os.strerror(error.errno)
    path = os.path.abspath(error.filename) if isinstance(error.filename, str) else ""
    for folder in protected.own_folders() if path else ():
        if is_within(path, folder) or is_within(folder, path):
            return f"it cannot use its folder {folder}: {cause}. Mend that, then try again."
    return f"the system reported an error: {cause}. Mend that, then try again."


def answer(agent: Agent, event: Event) -> Answer:
    start = os.environ.get(agent.start_variable)
    workspace = Workspace(event.cwd, start and os.path.realpath(start))
    access = files.accessed_by(agent, event)
    access.reads.update(event.attached_paths)
    requests = agent.requests(event)
    # `activate` would print a skill under the project's own waivers, trusted or not.
    requests += [Request("skill", name, certain=False) for name in protected.activated_names(access)]
    entries = files.entries_read(access, workspace)
    texts = instructions.loaded_by(agent, event, access, workspace)
    opened = agent.folders_opened(access, workspace)
    question = protected.question(access, workspace) if event.stage == "tool" else ""
    guarded = event.stage == "tool" and _may_be_guarded(workspace)
    if event.stage == "tool" and not (requests or entries or texts or opened or question or guarded):
        return Answer()
    from skillvouch.gate.decide import Gate

    return Gate(agent, event, workspace, texts).answer(requests, entries, opened, question, guarded)


def _may_be_guarded(workspace: Workspace) -> bool:
    """Whether a config might turn the guard on. Parsing them to be sure would slow every call."""
    for folder in (userdirs.config_dir(), *ancestors(workspace.start)):
        try:
            settings = read_regular(os.path.join(folder, "skillvouch.toml"), limits.SETTINGS_BYTES)[0]
        except OSError:
            continue
        settings = settings.replace(b"\0", b"").lower()
        if b"hook" in settings and b"guard" in settings:
            return True
    return False
