"""What `edit` and `runtime` print, and the drafts that `list` and `doctor` show."""

import os

from skillvouch.actions.edit import Opened, draft_rows
from skillvouch.actions.runtime import LeftOut
from skillvouch.base.printable import plural, visible
from skillvouch.config import CONFIG_NAME
from skillvouch.pipeline.advice import argument
from skillvouch.pipeline.project import Project
from skillvouch.report.views import View
from skillvouch.trust.drafts import Draft


def opened_view(project: Project, done: Opened) -> View:
    lines = [
        f"{draft.path} is now your draft{'' if os.path.lexists(draft.location) else ' (not written yet)'}."
        for draft in done.drafts
    ]
    one = len(done.drafts) == 1
    it, units = "it" if one else "them", " ".join(argument(project, draft.path) for draft in done.drafts)
    lines.append(f"Agents on this machine may read, change, run and load {it}, as long as the scan passes.")
    lines += [
        f"{verdict.path} is still refused ({', '.join(verdict.reasons)}). "
        f"`{project.command(f'verify {argument(project, verdict.path)}')}` shows why."
        for verdict in done.refused
    ]
    lines.append(f"When you are done: `{project.command(f'lock {units}')}`")
    refused = [{"path": verdict.path, "reasons": verdict.reasons} for verdict in done.refused]
    return "\n".join(map(visible, lines)), {"drafts": draft_rows(done.drafts), "refused": refused}


def stopped_view(stopped: list[Draft]) -> View:
    lines = [visible(f"{draft.path} is no longer a draft. Its files stay as they are.") for draft in stopped]
    return "\n".join(lines) or "There was no such draft.", {"stopped": draft_rows(stopped)}


def drafts_view(project: Project, drafts: list[Draft]) -> View:
    return "\n".join(draft_lines(project, draft_rows(drafts))) or "No draft is open.", {
        "drafts": draft_rows(drafts)
    }


def with_drafts(view: View, drafts: list[tuple[Project, list[Draft]]]) -> View:
    """`view`, followed by the open drafts of some projects."""
    lines = [line for project, own in drafts for line in draft_lines(project, draft_rows(own))]
    rows = draft_rows([draft for _, own in drafts for draft in own])
    return "\n".join([view[0], *(["", *lines] if lines else [])]), {**view[1], "drafts": rows}


def draft_lines(project: Project, drafts: list[dict[str, str]]) -> list[str]:
    if not drafts:
        return []
    lock, stop = project.command("lock UNIT"), project.command("edit --stop")
    return [
        f"{plural(len(drafts), 'open draft')}, which agents here may load without a lock:",
        *(f"  {visible(draft['path'])}" for draft in drafts),
        visible(f"`{lock}` approves a draft and ends it; `{stop}` only ends them."),
    ]


def runtime_view(project: Project, done: LeftOut) -> View:
    config = project.config_path if project.user else CONFIG_NAME
    lines = [f"Neither locked nor scanned in {done.unit.path} from now on:"]
    lines += [*(f"  {path}" for path in done.paths), f"Recorded in {config}."]
    lines += ["The lock no longer lists these files."] if done.relocked else []
    if done.needs_trust:
        lines.append(f"Hooks count it, and that file's other settings, after `{project.command('trust')}`.")
    if done.needs_lock:
        diff = project.command(f"diff {argument(project, done.unit.path)}")
        lines.append(f"The unit still differs from the lock: `{diff}` shows how.")
    fields = {"path": done.unit.path, "runtime": done.paths, "trusted": not done.needs_trust}
    return "\n".join(map(visible, lines)), {**fields, "relocked": done.relocked}
