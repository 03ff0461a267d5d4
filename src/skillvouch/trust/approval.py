"""Who may approve. The hook imports this before every tool call, so it imports almost nothing.

Invariants:

- The model needs the user's consent for a skillvouch command that approves, installs or loosens anything.
- So it does to change a lock, a config, an agent's hook settings or skillvouch itself, wherever they are.
- So it does to read the folders that hold the audit key and quarantined skills.
"""

from skillvouch.base.paths import is_within, posix_name

PROJECT_FILES = {"skillvouch.lock": "the lock", "skillvouch.toml": "skillvouch's settings"}
HOOK_SETTINGS = "the settings that hold the gate"
OWN_FILES = "skillvouch's own files"
_RECORDING = ("lock", "waive", "trust", "add", "update", "remove", "init", "edit", "runtime")
_APPROVING = (*_RECORDING, "quarantine", "hook", "fence", "prune")
_CHECKING = ("scan", "review", "verify", "activate", "diff", "doctor", "trifecta", "chain")
_COMMANDS = (*_APPROVING, *_CHECKING, "list", "rules", "explain", "audit", "outdated", "inventory")


def to_run(arguments: list[str]) -> str:
    """What the user must agree to, as "run `skillvouch lock`", or "" when nothing. The same holds below."""
    words, remaining = [], iter(arguments)
    for word in remaining:
        words.append(word)
        if word == "-C":
            next(remaining, None)
    command = next((word for word in words if word in _COMMANDS), "")
    if command not in _APPROVING:
        return ""
    rest = words[words.index(command) + 1 :]
    options = [word for word in rest if word.startswith("-")]
    # Only as the first option: further on, `--help` may be another option's value.
    helps = options[:1] in (["--help"], ["-h"])
    lists = command == "quarantine" and " ".join(rest) in ("", "--format json", "--format=json")
    proposes = command == "fence" and "--write" not in rest
    previews = command in ("update", "prune") and options[:1] == ["--dry-run"]
    stops = command == "edit" and rest[:1] == ["--stop"]
    return "" if helps or lists or proposes or previews or stops else f"run `skillvouch {command}`"


def to_change(path: str, protected: dict[str, str], settings_names: set[str]) -> str:
    """`protected` says what each place holds. `settings_names`, as `.agent/x.json`, count in any folder."""
    names = posix_name(path).lower().split("/")[-2:]
    what = HOOK_SETTINGS if "/".join(names) in settings_names else PROJECT_FILES.get(names[-1])
    what = what or next((protected[place] for place in protected if is_within(path, place)), "")
    return what and f"change {what}"


def to_read(path: str, private_folders: set[str]) -> str:
    return f"read {OWN_FILES}" if any(is_within(path, folder) for folder in private_folders) else ""
