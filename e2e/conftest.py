import tempfile

import pytest
from clients import Claude, Codex, Copilot, Gemini, OpenCode1, OpenCode2
from world import World


def _world(client):
    # Not tmp_path: its parents are closed to other users.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield World(folder, client)


@pytest.fixture
def claude():
    yield from _world(Claude)


@pytest.fixture
def gemini():
    yield from _world(Gemini)


@pytest.fixture
def codex():
    yield from _world(Codex)


@pytest.fixture
def copilot():
    yield from _world(Copilot)


@pytest.fixture
def opencode1():
    yield from _world(OpenCode1)


@pytest.fixture
def opencode2():
    yield from _world(OpenCode2)


@pytest.fixture(params=["opencode1", "opencode2"])
def opencode(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["copilot", "opencode1", "opencode2"])
def copilot_or_opencode(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["claude", "gemini", "codex"])
def world(request):
    return request.getfixturevalue(request.param)
