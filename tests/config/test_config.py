import platformdirs
import pytest

from skillvouch.base import userdirs
from skillvouch.base.errors import ConfigError
from skillvouch.config import Config, EgressRow, UnitSettings, Waiver
from skillvouch.pipeline.project import open_project, user_config_path
from support import PDF, ROOT, Repo

EVERY_KEY = (ROOT / "fixtures/formats/version-1.toml").read_text()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_with_every_key_opens_whole(repo, encoding):
    repo.write("skillvouch.toml", EVERY_KEY.replace("\n", "\r\n").encode(encoding))
    waiver = Waiver(
        PDF, "ignore-instructions", "A sample for the workshop.", ("0123456789abcdef" * 2,), "2030-01-31"
    )
    expected = Config(
        rules={"unrestricted-roleplay": "block"},
        exclude=("tests/samples",),
        units={PDF: UnitSettings(("node_modules",), ("lib",))},
        waivers=(waiver,),
        tools={"mcp__notes__*": ("private_data",)},
        trifecta_mode="enforce",
        guard_mode="warn",
        egress=(EgressRow("api.good.invalid", ("GET",), "/v1"),),
        hook_guard=True,
        hook_allow_unlocked=True,
        hook_bundled=("extra",),
    )
    assert open_project(repo.path).config == expected
    assert open_project(repo.path).config == expected, "read back from the cache"


def test_an_untrusted_project_can_only_tighten(repo):
    repo.write("skillvouch.toml", EVERY_KEY.replace("[rules]", '[rules]\nignore-instructions = "warn"'))
    assert open_project(repo.path, trusted=False).config == Config(
        rules={"unrestricted-roleplay": "block"},
        units={PDF: UnitSettings((), ("lib",))},
        trifecta_mode="enforce",
        hook_guard=True,
    )


def test_the_project_is_laid_over_the_user(repo, home):
    Repo(home).write(user_config_path(), '[rules]\na = "off"\nb = "off"\n[trifecta]\nmode = "off"\n')
    repo.write("skillvouch.toml", '[rules]\nb = "Block"\n')
    config = open_project(repo.path).config
    assert (config.rules, config.trifecta_mode) == ({"a": "off", "b": "block"}, "off")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[trifekta]", "did you mean `trifecta`"),
        ('[trifecta]\nmode = "loud"', "trifecta.mode is 'loud'"),
        ('[hook]\nguard = "yes"', "hook.guard must be true or false"),
        ('[units."a/b"]\nruntime = ["../x"]', 'units."a/b".runtime'),
        ('[tools]\nx = ["private"]', "unknown leg"),
        ('[[waivers]]\nunit = "a"\nrule = "b"\nreason = "c"', r"waivers\[1\].findings"),
        ('patterns = ["absent.toml"]', "absent.toml cannot be read"),
        ("\n\nmode = ", "not valid TOML"),
        ("exclude\u00a0= []", "[|] exclude\u00a0="),
        (b"\n# caf\xe9", "line 2 is not valid UTF-8"),
    ],
)
def test_a_mistake_is_an_error_that_names_the_place(repo, text, named):
    repo.write("skillvouch.toml", text)
    with pytest.raises(ConfigError, match=named):
        open_project(repo.path)


@pytest.mark.parametrize("kind", ["cache", "config", "data", "state"])
@pytest.mark.parametrize("moved", [False, True])
def test_user_folders_agree_with_platformdirs(monkeypatch, tmp_path, kind, moved):
    if moved:
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(tmp_path))
    expected = getattr(platformdirs, f"user_{kind}_dir")("skillvouch", appauthor=False)
    assert getattr(userdirs, f"{kind}_dir")() == expected
