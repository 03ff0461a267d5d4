"""Real SSH keys, and policies that name them."""

import subprocess
from pathlib import Path

from skillvouch.pipeline.project import user_config_path


def keygen(*arguments, **options):
    return subprocess.run(
        ["ssh-keygen", "-q", *map(str, arguments)], capture_output=True, check=True, **options
    )


class Key:
    def __init__(self, folder, name, kind="ed25519", *options):
        self.path, self.name = Path(folder, name), f"{name}@example.invalid"
        keygen("-t", kind, *options, "-N", "", "-C", "a comment", "-f", self.path)
        self.public = Path(f"{self.path}.pub").read_text()

    def line(self, options=""):
        return f"{self.name} {options} {self.public}"

    def __str__(self):
        return str(self.path)


def write_policy(config, *approvers, more=""):
    """A `[policy]` in the file `config`, with its approvers in a file beside it."""
    config = Path(config)
    config.parent.mkdir(parents=True, exist_ok=True)
    (config.parent / "approvers").write_text("".join(key.line() for key in approvers))
    listed = 'approvers = "approvers"\n' if approvers else ""
    config.write_text(f"[policy]\n{listed}{more}\n")


def user_policy(*approvers, more=""):
    write_policy(user_config_path(), *approvers, more=more)


def violations(repo, *arguments, **options):
    """What `verify --strict` has against each unit, as {(path, kind)}."""
    units = repo.units("verify", "--strict", *arguments, **options)
    return {(path, each["kind"]) for path, unit in units.items() for each in unit["violations"]}
