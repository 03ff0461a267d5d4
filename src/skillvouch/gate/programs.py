"""What well-known programs do to the paths that they are given."""

import os
import re

from skillvouch.agents.locations import means_any_skill_file


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


PREFIXES = _names(
    "! { } if then elif else while until do time exec command builtin env sudo doas nohup nice timeout call"
)
METADATA_ONLY = _names(
    "[ [[ test true false echo printf ls dir tree du stat file wc pwd which realpath readlink dirname"
    " basename mkdir find sha256sum sha1sum shasum md5sum cksum get-childitem gci test-path get-filehash"
    " git-status git-add git-commit git-reset git-ls-files git-ls-tree git-check-ignore git-check-attr"
    " git-rev-list git-rev-parse git-shortlog git-hash-object"
)
"""These neither show a file's content nor change it."""
READERS = _names(
    "cat tac head tail less more nl bat grep egrep fgrep rg ag sed awk cut tr sort column comm diff cmp jq yq"
    " od hexdump strings base64 type get-content select-string git-diff git-show git-log git-grep git-blame"
    " for gc sls findstr"
)
WRITERS = _names("touch tee truncate set-content add-content out-file git-checkout git-restore")
REMOVERS = _names("rm rmdir unlink del erase rd ri remove-item chmod chown git-rm")
COPIERS = _names("cp ln install rsync copy cpi copy-item")
MOVERS = _names("mv move mi move-item git-mv")
KNOWN = METADATA_ONLY | READERS | WRITERS | REMOVERS | COPIERS | MOVERS
"""Any other program is taken to read and to change every path that it is given by name."""
SHELLS = _names("sh bash zsh dash ksh fish eval pwsh powershell cmd")
INTERPRETERS = ("python", "py", "node", "deno", "bun", "perl", "ruby", "php", "awk", "uv")
_SEARCHERS = _names("grep egrep fgrep rg ag git-grep")

_PATCH = r"-[a-z]*[pu]|-[UL].*|--patch.*|--unified.*|--(?:word-diff|color-words).*"
_SUMMARY = r"--(?:stat.*|numstat|shortstat|name-only|name-status|quiet)"
_HARMLESS, _WRITER, _UNKNOWN = "true", "tee", "unknown"
# Program: (an argument that it has, one that it lacks, the program that it then acts like).
_VARIANTS = {
    "sed": (r"-[A-Za-z]*i.*|--in-place.*", "", _WRITER),
    "yq": (r"-[A-Za-z]*i|--in-?place", "", _UNKNOWN),
    "sort": (r"-[A-Za-z]*o.*|--output.*", "", _UNKNOWN),
    "awk": (r".*(?:inplace|system|print.*[>|]).*", "", "awk-writing"),
    "find": (r"-(?:exec|execdir|ok|okdir|delete)", "", "find-acting"),
    "chmod": (r"[ugoa]*\+[rwxX]+", "", _HARMLESS),
    "git-log": ("log", _PATCH, _HARMLESS),
    "git-diff": (_SUMMARY, _PATCH, _HARMLESS),
    "git-show": (_SUMMARY, _PATCH, _HARMLESS),
    "git-restore": ("--staged|-S", "--worktree|-W", _HARMLESS),
    "git-rm": ("--cached", "", _HARMLESS),
}


def program_name(word: str) -> str:
    return os.path.basename(word).lower().removesuffix(".exe")


def acting_as(name: str, arguments: list[str]) -> str:
    """The listed program that does to files what this call does."""
    if name == "git":
        pairs = zip(["", *arguments], arguments, strict=False)
        plain = (word for before, word in pairs if before not in ("-C", "-c") and not word.startswith("-"))
        name = f"git-{next(plain, '')}"
    if name not in _VARIANTS:
        return name
    present, absent, variant = _VARIANTS[name]
    return variant if _has(arguments, present) and not (absent and _has(arguments, absent)) else name


def unopened(program: str, arguments: list[str]) -> set[int]:
    """The indexes of the arguments that only look like paths: what is excluded, or searched for."""
    found = set()
    for index, word in enumerate(arguments):
        option, has_value, _ = word.partition("=")
        if option in ("--exclude", "--exclude-dir", "--ignore", "--ignore-dir", "--ignore-pattern"):
            found.add(index if has_value else index + 1)
        elif word in ("-path", "-name") and (
            arguments[index - 1] in ("-not", "!") or arguments[index + 2 : index + 3] == ["-prune"]
        ):
            found.add(index + 1)
    # With any of these options, the first operand may be a file.
    if program in _SEARCHERS and not _has(arguments, r"--|-[A-Za-z]*[ef].*|--(?:regexp|file).*"):
        start = arguments.index("grep") + 1 if program == "git-grep" and "grep" in arguments else 0
        operands = (at for at in range(start, len(arguments)) if not arguments[at].startswith("-"))
        found.add(next((at for at in operands if at not in found), -1))
    return found


def picks_skill_files(program: str, arguments: list[str]) -> bool:
    """Whether a search is narrowed to SKILL.md, at whatever depth."""
    if program not in _SEARCHERS and not program.startswith("find"):
        return False
    options = ("-name", "-iname", "-path", "-g", "--glob", "--include")
    words = [part for word in arguments for part in word.split("=", 1)]
    pairs = zip(["", *words], words, strict=False)
    return any(option in options and means_any_skill_file(value) for option, value in pairs)


def _has(arguments: list[str], pattern: str) -> bool:
    return any(re.fullmatch(pattern, word[:512], re.DOTALL) for word in arguments)
