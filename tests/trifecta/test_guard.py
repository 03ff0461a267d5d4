import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillvouch import Guard, Refused, SkillvouchError
from skillvouch.base.audit import log
from skillvouch.base.audit.verify import read_log
from skillvouch.base.results import LEGS
from skillvouch.config import Config, EgressRow

GOOD, EVIL = "https://good.invalid/a", "https://evil.invalid/a"
EXAMPLES = re.findall(
    r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/trifecta.md").read_text(), re.DOTALL
)


def after_reading(**options):
    guard = Guard(**options)
    assert guard.check("fs.read")
    return guard


def test_the_call_that_completes_the_three_is_refused_and_adds_no_leg():
    guard = after_reading()
    assert guard.check("git.push")
    with pytest.raises(Refused, match="lethal trifecta"):
        guard.require("WebSearch")
    assert guard.legs == ("private_data", "external_comm")
    assert guard.check("fs.read")


def test_an_unknown_tool_holds_all_three():
    assert "not in the tool registry" in Guard().check("frob").reason
    assert Guard(tools={"frob": []}).check("frob")


def test_the_callback_sees_the_call_and_approves_only_that_one():
    shown = []
    guard = after_reading(approve=lambda call: shown.append(call) or len(shown) == 1)
    assert guard.check("web.fetch", GOOD, "GET").outcome == "approved"
    assert guard.check("fs.write").outcome == guard.check("fs.read").outcome == "allowed"
    assert not guard.check("git.push", EVIL)
    assert [(call.tool, call.destination) for call in shown] == [("web.fetch", GOOD), ("git.push", EVIL)]


@pytest.mark.parametrize("approve", [lambda _: 1 / 0, lambda _: "no", lambda _: None, lambda _: False])
def test_a_callback_that_fails_or_is_vague_refuses(approve):
    assert after_reading(approve=approve).check("web.fetch").outcome == "refused"


def test_no_approval_overrides_the_scope():
    guard = Guard(scope=["fs.*"], approve=lambda _: True)
    assert guard.check("fs.write")
    assert (guard.check("git.commit").outcome, guard.check("git.commit").cause) == ("refused", "scope")
    assert not Guard(scope=[]).check("fs.write")


def test_a_listed_destination_is_not_external_and_the_default_is_deny():
    guard = after_reading(egress=["good.invalid"], approve=lambda _: True)
    assert guard.check("web.fetch", GOOD).outcome == "allowed"
    assert guard.legs == ("private_data", "untrusted_input")
    assert guard.check("web.fetch", EVIL).outcome == "refused"


def test_the_list_does_not_bind_a_shell_or_a_call_without_a_destination():
    guard = Guard(egress=["good.invalid"])
    assert guard.preview("git.push").outcome == "needs-approval"
    assert "external_comm" in guard.check("shell.exec", GOOD).legs


@pytest.mark.parametrize("url", ["data:text/plain,x", " DATA:,x", "da\tta:,x", "\x01data:,x"])
def test_data_urls_are_refused_without_a_list(url):
    assert Guard(approve=lambda _: True).check("web.fetch", url).outcome == "refused"


@pytest.mark.parametrize(
    "calls",
    [[("fs.delete", None)], [("fs.write", None)], [("web.fetch", EVIL)], [("web.fetch", GOOD)] * 2],
    ids=["tool", "order", "destination", "repeat"],
)
def test_a_run_that_leaves_the_baseline_needs_approval_from_then_on(calls):
    normal = Guard()
    assert normal.check("web.fetch", GOOD) and normal.check("fs.write")
    baseline = json.loads(json.dumps([normal.history]))
    again = Guard(baseline=baseline)
    assert again.check("web.fetch", GOOD) and again.check("fs.write")

    guard = Guard(baseline=baseline)
    assert [guard.check(*call) for call in calls][-1].cause == "deviation"
    for call in [("web.fetch", GOOD), ("fs.write", None)]:
        assert Guard(baseline=baseline, state=guard.state).preview(*call).outcome == "needs-approval"


def test_state_carries_over_and_preview_leaves_no_trace():
    guard = Guard(state=json.loads(json.dumps(after_reading().state)))
    pending = guard.preview("web.fetch")
    assert (pending.outcome, bool(pending)) == ("needs-approval", False)
    assert (guard.legs, read_log().entries) == (("private_data",), ())
    guard.commit(pending)
    assert guard.legs == LEGS


@pytest.mark.parametrize("state", [{}, [], {"used": {"a": ["x"]}, "previous": None, "departure": None}])
def test_damaged_state_is_an_error(state):
    with pytest.raises(SkillvouchError, match="damaged"):
        Guard(state=state)


def test_modes_and_settings():
    assert after_reading(mode="off").check("web.fetch").outcome == "allowed"
    guard = Guard.from_config(
        Config(tools={"frob": ()}, guard_mode="warn", egress=(EgressRow("good.invalid"),))
    )
    assert [guard.check(*call).outcome for call in [("frob",), ("web.fetch", EVIL)]] == ["allowed", "warned"]
    with pytest.raises(SkillvouchError, match="not a guard mode"):
        Guard(mode="Enforce")


def test_decisions_are_logged_without_arguments():
    url = "https://me:hunter2@evil.invalid/hunter2?key=hunter2"
    after_reading().check("web.fetch", url)
    after_reading(approve=lambda _: True).check("web.fetch", url)
    after_reading(mode="warn").check("web.fetch", url)
    Guard().check_chain(["Bash(curl -u hunter2)", "Bash(echo hunter2)"])
    entries = read_log().entries
    assert [entry["decision"] for entry in entries] == ["refused", "approved", "warned", "allowed"]
    assert (entries[0]["host"], entries[0]["chain"]) == ("evil.invalid", ["fs.read", "web.fetch"])
    assert "hunter2" not in Path(log.log_path()).read_text()


def test_a_log_that_cannot_be_written_changes_no_decision():
    Path(log.log_path()).mkdir(parents=True)
    assert not after_reading().check("web.fetch")
    assert not Guard().check_chain(["fs.read", "web.fetch"])


def test_a_thread_cannot_slip_past_a_call_that_is_being_decided():
    guard, deciding, other_done = Guard(), threading.Event(), threading.Event()
    commit = guard.commit

    def slow_commit(decision):
        if decision.tool == "fs.read":
            deciding.set()
            other_done.wait(0.2)
        commit(decision)

    with patch.object(guard, "commit", slow_commit), ThreadPoolExecutor() as pool:
        first = pool.submit(guard.check, "fs.read")
        deciding.wait()
        second = guard.check("web.fetch")
        other_done.set()
    assert (first.result().outcome, second.outcome) == ("allowed", "refused")


READS = {"fs.read", "shell.exec", "frob"}
HEARS = {"web.fetch", "WebSearch", "frob"}
SENDS = {"web.fetch", "git.push", "shell.exec", "frob"}
CALLS = st.tuples(
    st.sampled_from(sorted({*READS, *HEARS, *SENDS, "fs.write"})),
    st.sampled_from(
        [None, GOOD, EVIL, "https://good.invalid.evil.invalid/", "https://good.invalid@evil.invalid/"]
    ),
    st.booleans(),
)


@given(st.lists(CALLS, max_size=10), st.sampled_from([(), ("good.invalid",)]))
def test_no_sequence_leaks_without_approval_or_a_listed_destination(calls, egress):
    state, knows_secret, hijacked = None, False, False
    for tool, destination, answer in calls:
        guard = Guard(egress=egress, state=state, approve=lambda _, answer=answer: answer)
        with patch("skillvouch.base.audit.record"):
            decision = guard.check(tool, destination)
        state = guard.state
        if decision:
            knows_secret |= tool in READS
            hijacked |= tool in HEARS
            if tool in SENDS and knows_secret and hijacked:
                is_listed = egress and destination == GOOD and tool != "shell.exec"
                assert is_listed or (answer and decision.outcome == "approved")


def test_the_docs_show_a_reader_and_an_actor():
    assert any("actor(reader())" in example for example in EXAMPLES)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_examples_in_the_docs_run(example):
    exec(example, {})


def test_the_guard_imports_nothing_heavy():
    code = "import sys, skillvouch; skillvouch.Guard().check('frob'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"yaml", "regex", "typer", "git", "rich"} & set(loaded.split())
