import tempfile

import pytest
from clients import Claude, Codex, Gemini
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


@pytest.fixture(params=["claude", "gemini", "codex"])
def world(request):
    return request.getfixturevalue(request.param)
