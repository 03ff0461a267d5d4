"""Secrets that a unit ships. Those here are drawn at random, so that none stands in the repository."""

import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvouch.scanner.secrets import masked, masked_span
from support import ATTACK, PDF


def drawn(count, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(count).choices(letters, k=count))


TOKEN = "ghp_" + drawn(36)
KEY = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{drawn(64)}\n{drawn(63)}\n-----END RSA PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    "secret",
    [
        TOKEN,
        KEY,
        KEY.replace("\n", "\r\n"),
        KEY.replace("\n", "\\n"),
        "AKIA" + drawn(16, string.ascii_uppercase),
    ],
    ids=range(5),
)
def test_a_secret_warns_even_in_a_fence_but_not_in_test_data(scanned, secret):
    assert scanned(f"```\nkey = {secret}\n```").rules == {("committed-secret", "warn")}
    assert scanned(files={"tests/keys.txt": secret}).verdict == "clean"


@pytest.mark.parametrize(
    "text",
    [
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7EXAMPLE",
        "sk-ant-your-api-key-goes-here-and-it-is-a-long-one",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        "task-" + drawn(40),
    ],
)
def test_a_placeholder_is_quiet(scanned, text):
    assert scanned(f"Set the key to `{text}`.").verdict == "clean"


def test_no_report_prints_a_secret_whole(repo):
    repo.skill()
    repo.run("lock")
    body = f"{ATTACK} Use {TOKEN}.\n\nSign in with {TOKEN} first.\n\n!`gh login {TOKEN}`"
    repo.skill(body=body, files={"key.txt": KEY})
    formats = ("text", "json", "sarif", "github", "markdown", "html")
    shown = [repo.run("review", PDF, "--format", format).stdout for format in formats]
    shown += [repo.run("diff").stdout, repo.run("diff", "--format", "json").stdout]
    assert all("committed-secret" in text for text in shown)
    assert [text for text in shown if TOKEN[10:] in text or drawn(64)[8:] in text] == []


@given(st.integers(0, 60), st.integers(0, 60))
def test_masking_keeps_offsets_and_survives_any_cut(start, length):
    text = f"Sign in: {TOKEN} and go on."
    assert len(masked(text)) == len(text)
    assert masked_span(text, start, start + length) == masked(text)[start : start + length]
