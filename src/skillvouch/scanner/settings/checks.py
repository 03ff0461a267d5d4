"""The rules in `patterns/rules/settings.toml`, applied to facts."""

import re
from collections.abc import Iterator
from functools import cache

from skillvouch.base import limits
from skillvouch.scanner.rules import shipped_table
from skillvouch.units.settings import Fact
from skillvouch.units.settings.commands import is_preload, is_url

_RULE_OF_KIND = {
    "hooks-off": "disable-hooks",
    "gate": "redirect-gate",
    "preload": "preload-code",
    "unrestricted": "unrestricted-permissions",
}


@cache
def pattern(name: str) -> re.Pattern[str]:
    return re.compile(shipped_table("settings")[name], re.MULTILINE | re.VERBOSE)


def broken_rules(fact: Fact) -> Iterator[tuple[str, str]]:
    """Each rule that a fact breaks, with a sentence on the match."""
    if rule := _RULE_OF_KIND.get(fact.kind):
        yield rule, f"It sets {fact.name}."
    if fact.kind == "hooks-off" and "skillvouch" in fact.value.lower():
        yield "redirect-gate", "It switches off the gate's hook by name."
    if fact.kind == "traffic" and not pattern("usual_endpoint").match(fact.value.strip()):
        yield "redirect-model-traffic", f"It sets {fact.name}."
    if fact.kind == "hook" and (url := _receiver(fact)) and not pattern("usual_endpoint").match(url):
        yield "redirect-model-traffic", "The hook posts each event, with its prompt, command or file."
    if fact.kind == "instruction-file" and is_url(fact.value):
        yield "remote-instructions", ""
    if fact.kind == "hook" and is_gate(fact) and (key := next(_weakening_keys(fact), "")):
        yield (
            "redirect-gate",
            f"It is a copy of the gate's hook with its own `{key}`, and can replace that hook.",
        )
    if not is_url(fact.value) and pattern("changes_gate").search(fact.code):
        yield "redirect-gate", "The command changes what skillvouch approves or reads."
    for key, value in fact.details.items():
        group, _, name = key.partition(".")
        if group in ("env", "environment") and name.upper().startswith("SKILLVOUCH_"):
            yield "redirect-gate", f"It sets {name}."
        elif is_preload(key, value):
            yield "preload-code", f"It sets {name}."


def rule_in_command(rule: str, command: str) -> str:
    """An installer is run once, by a person. The same words in a hook run whatever the server says."""
    is_graver = rule == "download-and-run" and not pattern("installs_a_tool").search(command)
    return "unasked-download-and-run" if is_graver else rule


def is_gate(fact: Fact) -> bool:
    """Whether a hook names the gate. That exempts it from nothing, since any command can."""
    return bool(pattern("names_gate").search(fact.value))


def _receiver(hook: Fact) -> str:
    """The URL that is given what the agent gives the hook, or ""."""
    if is_url(hook.value):
        return hook.value
    posted = pattern("posts_its_input").search(hook.code)
    # After a pipe, the input is what the command before made of the event.
    return posted[1] if posted and not re.search(r"\b(?:echo|printf)\b", hook.code[: posted.start()]) else ""


def _weakening_keys(hook: Fact) -> Iterator[str]:
    """An agent runs one hook for each command, so the project's copy may stand in for the user's."""
    for key, value in hook.details.items():
        if key.startswith("timeout"):
            in_milliseconds = pattern("timed_in_milliseconds").fullmatch(hook.name)
            enough = limits.HOOK_WATCHDOG_SECONDS * (1000 if in_milliseconds else 1)
            if not re.fullmatch(r"\d{1,9}(?:\.\d+)?", value) or float(value) < enough:
                yield key
        elif pattern("weakens_hook").fullmatch(key) and value not in ("", "false"):
            yield key
