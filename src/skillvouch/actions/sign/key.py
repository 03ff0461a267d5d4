"""The approver's SSH key. `ssh-keygen` signs, since it knows agents, passphrases and hardware keys."""

import os
import subprocess
import sys
import tempfile
from binascii import b2a_base64
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from skillvouch.base import limits
from skillvouch.base.errors import SkillvouchError
from skillvouch.base.files import read_regular
from skillvouch.base.git import run_git
from skillvouch.base.programs import find_program
from skillvouch.base.ssh_wire import take
from skillvouch.base.text import decode
from skillvouch.config import SIGNATURE_NAMESPACE
from skillvouch.config.signers import public_key

# One run asks for the passphrase once. This many short names fit a Windows command line.
_MESSAGES_PER_RUN = 4000
_LOCKED_KEY = "Type its passphrase in a terminal, or first load the key with `ssh-add`."
_WHICH_KEY = "Give an SSH private key, the `.pub` file of a key in your SSH agent, or `git`."


class SigningKey(NamedTuple):
    public: bytes
    file: str = ""
    """Empty for a key that only the SSH agent has."""

    @property
    def line(self) -> str:
        """As an `allowed_signers` file lists it, after the name."""
        return f"{take(self.public)[0].decode()} {b2a_base64(self.public, newline=False).decode()}"

    @property
    def needs_touch(self) -> bool:
        return self.line.startswith("sk-")

    def sign(self, messages: Sequence[bytes]) -> list[str]:
        """A signature for each message, as the lock holds them."""
        with tempfile.TemporaryDirectory(prefix="skillvouch-") as scratch:
            names = [str(number) for number in range(len(messages))]
            for name, data in (*zip(names, messages, strict=True), ("key.pub", self.line.encode())):
                with open(os.path.join(scratch, name), "wb") as file:
                    file.write(data)
            options = ("-Y", "sign", "-q", "-n", SIGNATURE_NAMESPACE, "-f", self.file or "key.pub")
            for start in range(0, len(names), _MESSAGES_PER_RUN):
                _ssh_keygen(*options, *names[start : start + _MESSAGES_PER_RUN], folder=scratch)
            armoured = (_text(os.path.join(scratch, f"{name}.sig")).splitlines() for name in names)
            return ["".join(line for line in lines if not line.startswith("-----")) for lines in armoured]


def signing_key(name: str, root: str) -> SigningKey:
    """`name` is a key's file, or `git` for the key that git signs with in the folder `root`."""
    if name == "git":
        name = _git_key(root)
        if public := public_key(name.removeprefix("key::").split()):
            return SigningKey(public)
        name = os.path.join(root, os.path.expanduser(name))
    path = os.path.abspath(os.path.expanduser(name))
    if not os.path.isfile(path):
        raise SkillvouchError(f"There is no key file at {path}.", _WHICH_KEY)
    for file in (path, f"{path}.pub"):
        with suppress(OSError):
            if public := public_key(_text(file).split()):
                return SigningKey(public, path)
    if public := public_key(_ssh_keygen("-y", "-f", path).split()):
        return SigningKey(public, path)
    raise SkillvouchError(f"{path} is not a plain SSH key.", _WHICH_KEY)


def _git_key(root: str) -> str:
    def setting(name: str) -> str:
        return os.fsdecode(run_git("-C", root, "config", "--get", name, succeeds=(0, 1))).strip()

    if setting("gpg.format") != "ssh" or not (key := setting("user.signingkey")):
        remedy = "Set `gpg.format` to `ssh` and `user.signingkey` in git, or give --sign the key's file."
        raise SkillvouchError("Git has no SSH signing key.", remedy)
    return key


def _text(path: str) -> str:
    return decode(read_regular(path, limits.SETTINGS_BYTES)[0])


def _ssh_keygen(*arguments: str, folder: str | None = None) -> str:
    program = find_program("ssh-keygen")
    if program is None:
        raise SkillvouchError(
            "Signing needs ssh-keygen.", "Install OpenSSH 8.1 or later, and put it on PATH."
        )
    stdin = None if sys.stdin and sys.stdin.isatty() else subprocess.DEVNULL
    done = subprocess.run([program, *arguments], cwd=folder, stdin=stdin, capture_output=True)
    if done.returncode:
        lines = decode(done.stderr).strip().splitlines() or [f"exit status {done.returncode}"]
        cause = lines[-1].removeprefix("Enter passphrase:").strip(" .")
        remedy = _LOCKED_KEY if "passphrase" in cause else _WHICH_KEY
        raise SkillvouchError(f"ssh-keygen could not use the key: {cause}.", remedy)
    return decode(done.stdout)
