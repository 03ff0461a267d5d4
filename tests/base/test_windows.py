"""Windows spellings, and finding programs. `windows/run` tries them under Wine."""

import os

import pytest

from skillvouch.base.programs import find_program
from skillvouch.base.windows import expand_variables, spellings


@pytest.mark.parametrize(
    "name",
    [
        "/c/p/x",
        "/C/p/x",
        "/cygdrive/c/p/x",
        "/mnt/c/p/x",
        "/C:/p/x",
        "//?/C:/p/x",
        "\\\\.\\C:/p/x",
        "//localhost/c$/p/x",
        "FileSystem::C:/p/x",
        "C:/p::$INDEX_ALLOCATION/x::$data",
    ],
)
def test_other_spellings_of_a_drive(name):
    assert spellings(name)[-1] == "C:/p/x"


@pytest.mark.parametrize("name", ["c/p", "/code/p", "//server/share/p", "C:\\p", "/tmpfiles/x"])
def test_ordinary_paths_stay(name):
    assert spellings(name, "C:/Temp") == [name]


@pytest.mark.parametrize("use", ["$env:Root", "${Env:ROOT}", "%root%", "$ROOT", "${ROOT}", "$HOME"])
def test_variables_of_every_shell(use):
    assert expand_variables(f"{use}/x", {"ROOT": "C:/me", "USERPROFILE": "C:/me"}) == "C:/me/x"


def test_an_unknown_variable_stays_a_variable():
    assert expand_variables("$env:GONE/%ALSO%", {}) == "${GONE}/${ALSO}"


def test_a_program_is_never_taken_from_the_working_directory(tmp_path, monkeypatch):
    name = "tool.exe" if os.name == "nt" else "tool"
    for folder in (tmp_path, tmp_path / "bin"):
        folder.mkdir(exist_ok=True)
        (folder / name).touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", "bin"]))
    assert find_program("tool") is None
    monkeypatch.setenv("PATH", os.pathsep.join([".", str(tmp_path / "bin")]))
    assert find_program("tool") == str(tmp_path / "bin" / name)
