"""`--sign`, which `lock`, `add` and `update` share."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from skillvouch.actions.install.installer import Installation
from skillvouch.actions.sign.installed import sign_installed
from skillvouch.actions.sign.key import SigningKey, signing_key
from skillvouch.actions.sign.signing import Signing
from skillvouch.base.printable import plural
from skillvouch.cli import pager
from skillvouch.cli.common import Format, confirm
from skillvouch.cli.output import emit
from skillvouch.lock.lockfile import Lock
from skillvouch.pipeline.project import Project
from skillvouch.report.views.signing import render_signing

SignOption = Annotated[
    str | None,
    typer.Option("--sign", metavar="KEY", help="Sign the approval with this SSH key, or with git's: `git`."),
]


def key_from(option: str | None, project: Project) -> SigningKey | None:
    return None if option is None else signing_key(option, project.root)


def agrees_to_sign(signing: Signing, before: Lock, *, yes: bool, format: Format) -> bool:
    """Show a person at a terminal each unit's change since its last signature, and ask."""
    # Whoever pipes the report away is still there to be asked.
    if signing.entries and not yes and sys.stdin.isatty():
        render = partial(render_signing, signing.project, signing.reviews(before))
        if format is not Format.text or not sys.stdout.isatty():
            emit(render(diffs=True), error=True)
        elif pager.show(render(diffs=True)):
            emit(render(diffs=False))
        if not confirm(f"Sign {plural(len(signing.entries), 'unit')}?"):
            return False
    if signing.entries and signing.key.needs_touch:
        emit("Touch your security key once for each unit.", error=True)
    return True


def signing_step(
    project: Project, option: str | None, yes: bool, format: Format
) -> Callable[[Installation], Installation]:
    """Call it before an install, so that a wrong key changes nothing, and give its result the install's."""
    key, before = key_from(option, project), project.lock()
    agrees = partial(agrees_to_sign, yes=yes, format=format)
    return partial(sign_installed, project, before=before, key=key, agrees=agrees)
