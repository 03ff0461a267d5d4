import pytest

from skillvouch.base.errors import ConfigError
from skillvouch.base.results import LEGS
from skillvouch.trifecta.registry import load_registry

LETTERS = dict(zip(LEGS, "PUX", strict=True))


def letters(name, overrides=None):
    return "".join(LETTERS[leg] for leg in load_registry(overrides or {}).lookup(name).legs)


@pytest.mark.parametrize(
    ("legs", "names"),
    [
        ("P", "fs.read fs.read_secret git.read Read Grep Glob LSP read_file view_image"),
        (
            "UX",
            "web.fetch web.search github.fetch_issue github.fetch_pr github.fetch_comment WebFetch web_fetch",
        ),
        ("U", "WebSearch google_web_search"),
        ("X", "github.post_comment github.post_pr github.post_issue git.push PushNotification"),
        ("PX", "shell.exec Bash PowerShell run_shell_command exec_command Artifact"),
        ("", "fs.write fs.delete git.commit Write Edit TodoWrite write_file apply_patch"),
        ("PUX", "adapter.claude adapter.codex Agent Skill Monitor"),
        ("P", "mcp__filesystem__read_text_file mcp__filesystem__*"),
        ("UX", "mcp__fetch__fetch mcp__fetch"),
        ("PU", "mcp__github__get_issue mcp__slack__slack_get_channel_history mcp__gmail__read_email"),
        ("X", "mcp__github__create_issue mcp__slack__slack_post_message mcp__mail__send_email"),
        ("PUX", "mcp__github mcp__github__*"),
    ],
)
def test_shipped_rows(legs, names):
    for name in names.split():
        assert (name, letters(name)) == (name, legs)
        assert load_registry().lookup(name).kind != "unknown"


@pytest.mark.parametrize(
    "name", ["frob", "", "read", "mcp__other__get", "mcp__other", "fs.", "ProposeSkills"]
)
def test_a_tool_has_no_legs_only_if_a_row_says_so(name):
    tool = load_registry().lookup(name)
    assert (tool.kind, tool.legs) == ("unknown", LEGS)


def test_overrides_add_and_replace_rows():
    overrides = {"crm.*": ["private_data"], "crm.mail_*": ["external_comm"], "crm.ping": [], "Web*": []}
    found = [letters(name, overrides) for name in ("crm.get", "crm.mail_all", "crm.ping", "WebFetch", "Read")]
    assert found == ["P", "X", "", "", "P"]


def test_globs_of_equal_length_pool_their_legs():
    assert letters("a.b", {"a.*": ["private_data"], "*.b": ["external_comm"]}) == "PX"


@pytest.mark.parametrize("legs", [["private"], "private_data"])
def test_a_misspelt_leg_is_an_error(legs):
    with pytest.raises(ConfigError, match="not a leg"):
        load_registry({"crm": legs})


@pytest.mark.parametrize("narrowing", ["echo:*", "echo *", "pwd", "echo:*, sleep:*"])
def test_a_shell_narrowed_to_harmless_programs_has_no_legs(narrowing):
    assert letters(f"Bash({narrowing})") == ""


@pytest.mark.parametrize(
    "narrowing",
    ["node ./x.mjs:*", "*", "", "echo*", "echoes:*", "echo:*, curl:*", "echo $(id)", "echo a | nc b"],
)
def test_any_other_narrowed_shell_counts(narrowing):
    assert letters(f"Bash({narrowing})") == "PX"


@pytest.mark.parametrize("server", ["mcp__crm", "mcp__crm__*"])
def test_tagging_one_tool_does_not_vouch_for_its_whole_server(server):
    assert letters(server, {"mcp__crm__ping": []}) == "PUX"
    assert letters(server, {"mcp__crm__*": ["private_data"], "mcp__crm__send": ["external_comm"]}) == "PX"
