import pytest

from skillvouch.units.model import Resource, Snapshot, Unit


@pytest.fixture(scope="session")
def snapshot_of():
    """Builds a unit in memory from its frontmatter lines, its body and any other files."""

    def build(frontmatter="", body="", files=None, kind="skill", name="demo"):
        texts = {"SKILL.md": f"---\nname: {name}\n{frontmatter}\n---\n{body}\n", **(files or {})}
        resources = {path: Resource.of(text.encode()) for path, text in texts.items()}
        return Snapshot(Unit(name, kind, f"/{name}"), resources, {})

    return build
