"""Asking the model about a unit, and keeping only what its text bears out."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from skillvouch.actions.opinion.endpoint import Endpoint
from skillvouch.actions.opinion.parts import Piece, parts_of
from skillvouch.base import cache, userdirs
from skillvouch.base.digests import digest_of
from skillvouch.base.errors import ConfigError
from skillvouch.base.paths import git_root, is_within
from skillvouch.base.patterns import shipped_toml
from skillvouch.base.results import Finding, fingerprint
from skillvouch.config.judge import JudgeSettings, read_judge_settings
from skillvouch.pipeline.project import Project, user_config_path
from skillvouch.scanner.rules import load_rules, shipped_table
from skillvouch.scanner.secrets import redacted
from skillvouch.trust.verdict import Verdict, with_warnings
from skillvouch.units.model import Snapshot

RULE = "second-opinion"

_MOST_PARTS = 200
_MOST_QUOTES = 10
_SHORTEST_QUOTE = 8
_SHOWN_CHARS = 300

Claim = tuple[str, str, str]
"""A quote, a kind of harm and a reason, as the model gave them."""


class SecondOpinion:
    def __init__(self, project: Project, *, use_cache: bool = True) -> None:
        self._settings, self._use_cache = _users_own_settings(project), use_cache
        self._endpoint = Endpoint(self._settings)
        self._harms = {kind: harm["is"] for kind, harm in shipped_table("harms").items()}
        harms = "\n".join(f"- {kind}: {meaning}" for kind, meaning in self._harms.items())
        self._instructions = shipped_toml("judge")["prompt.toml"]["instructions"].replace("{harms}", harms)

    def __call__(self, verdict: Verdict, snapshot: Snapshot) -> Verdict:
        """The verdict with the model's warnings. Any failure raises `SkillvouchError`."""
        parts = parts_of(snapshot, self._settings.part_characters)
        if len(parts) > _MOST_PARTS:
            cause = f"{verdict.path} would take {len(parts):,} requests, and the limit is {_MOST_PARTS}"
            raise self._endpoint.failure(
                cause, "Raise `part_characters` under `[judge]`, or leave out --judge."
            )
        reported = {(found.file, found.line) for found in verdict.results.content.findings}
        findings = {
            (found.file, found.line): found
            for part in parts
            for claim in self._claims(part)
            for found in self._borne_out(claim, part)
        }
        return with_warnings(verdict, [findings[place] for place in sorted(findings.keys() - reported)])

    def _claims(self, part: list[Piece]) -> list[Claim]:
        # The text cannot hold its own digest, so it cannot fake the end of its file.
        mark = digest_of(ascii([piece.text for piece in part]).encode())[-16:]
        text = "\n".join(f"=== {mark} {redacted(piece.document.name)!r}\n{piece.text}" for piece in part)
        text += f"\n=== {mark} end"
        key = cache.key("opinion", self._endpoint.url, self._settings.model, text)
        claims: list[Claim] | None = cache.load(key) if self._use_cache else None
        if claims is None:
            claims = _parsed(self._endpoint.ask(self._instructions, text, _schema(list(self._harms))))
            if claims is None:
                raise self._endpoint.failure(
                    "its answer is not the JSON that was asked for", "Name a larger model."
                )
            if self._use_cache:
                cache.save(key, claims)
        return claims

    def _borne_out(self, claim: Claim, part: list[Piece]) -> Iterator[Finding]:
        """The claim as a finding, if its quote stands in the text. Only spacing may differ."""
        quote, kind, reason = claim
        if not _SHORTEST_QUOTE <= len(quote.strip()) <= self._settings.part_characters:
            return
        pattern, rule = re.compile(r"\s+".join(map(re.escape, quote.split()))), load_rules().rules[RULE]
        for document, first_line, text in part:
            if found := pattern.search(text):
                is_inside = bool(document.member or document.extracted)
                line = 1 if is_inside else first_line + text.count("\n", 0, found.start())
                harm = f" The kind of harm is `{kind}`." if kind in self._harms else ""
                why = " ".join(reason.split())[:_SHOWN_CHARS]
                message = f"{rule.message}{harm} {self._settings.model} says: {why}"
                excerpt, identity = found[0][:_SHOWN_CHARS], fingerprint(RULE, document.file, found[0])
                yield Finding(
                    RULE,
                    rule.category,
                    "warn",
                    document.file,
                    line,
                    1,
                    excerpt,
                    message,
                    rule.remedy,
                    identity,
                )
                return


def _users_own_settings(project: Project) -> JudgeSettings:
    path, top = user_config_path(), git_root(project.root) or project.root
    # A clone can set XDG_CONFIG_HOME, through direnv or an agent's settings.
    if is_within(os.path.realpath(path), top) and not is_within(userdirs.home(), top):
        raise ConfigError(
            f"{path} lies inside this project, so it cannot name the judge.",
            "Unset XDG_CONFIG_HOME, or run the command from outside the project.",
        )
    return read_judge_settings(path)


def _schema(kinds: list[str]) -> dict[str, Any]:
    def record(fields: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": fields,
            "required": list(fields),
            "additionalProperties": False,
        }

    text = {"type": "string", "maxLength": _SHOWN_CHARS}
    finding = record({"quote": text, "kind": {"type": "string", "enum": kinds}, "reason": text})
    return record({"findings": {"type": "array", "items": finding, "maxItems": _MOST_QUOTES}})


def _parsed(answer: str) -> list[Claim] | None:
    """Models wrap JSON in a fence or put their thinking first. Anything else is no answer."""
    answer = answer.rpartition("</think>")[2]
    try:
        rows = json.loads(answer[answer.find("{") : answer.rfind("}") + 1], strict=False)["findings"]
        claims = [(row["quote"], str(row.get("kind", "")), str(row.get("reason", ""))) for row in rows]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return claims if isinstance(rows, list) and all(isinstance(claim[0], str) for claim in claims) else None
