"""Which language a file or a fence is in."""

import re

from skillvouch.scanner.code.sources import Language

_NAMES: dict[Language, str] = {
    "shell": "sh bash zsh dash ksh ash fish shell console terminal shell-session shellscript sh-session "
    "command bats envrc bashrc zshrc profile makefile make mk dockerfile",
    "python": "py pyw pth python py3 pypy pycon ipython uv",
    "javascript": "js mjs cjs jsx ts mts cts tsx javascript typescript node nodejs deno bun zx ts-node",
    "powershell": "ps1 psm1 ps pwsh powershell posh bat cmd batch",
}
_BY_NAME = {name: language for language, names in _NAMES.items() for name in names.split()}
_PROSE = frozenset({"md", "markdown", "mdx", "mdc", "rst"})
_MARKDOWN = re.compile(r"^```", re.MULTILINE)
_SAMPLE_CHARS = 4096

_SIGNS: dict[Language, re.Pattern[str]] = {
    "python": re.compile(
        r"^[ \t]*(?:import [\w.]+(?: as \w+)?(?:, ?[\w.]+)*[ \t\r]*(?:;|$)|from [\w.]+ import [\w(*]"
        r"|def \w+\(.*:\s*$|(?:exec|requests\.\w+|os\.system|subprocess\.\w+|shutil\.\w+|__import__)\()",
        re.MULTILINE,
    ),
    "javascript": re.compile(
        r"^[ \t]*(?:(?:const|let|var) [\w${\[][^=\n]{0,200}="
        r"|import [^\n]{1,200} from ['\"]|require\(['\"]"
        r"|(?:await )?fetch\(|module\.exports\b|(?:export )?(?:async )?function \w+\([^)\n]*\) ?\{|eval\()",
        re.MULTILINE,
    ),
    "powershell": re.compile(
        r"^[ \t]*(?:\$[\w:]+ *= *[^\s=]|(?:Invoke|Get|Set|New|Remove|Add|Start)-[A-Z]\w+ "
        r"|(?i:iex|iwr|irm)[ (])",
        re.MULTILINE,
    ),
    "shell": re.compile(
        r"^[ \t]*(?:\$ )?(?:sudo )?(?:curl|wget|echo|printf|cat|tar|rm|nc|ncat|socat|bash|sh"
        r"|env|printenv|export"
        r"|eval|scp|rsync|base64|find|cd|set|mkdir|cp|exec|zip|python3?|node|[A-Za-z_]\w*=\S*)(?: |$)",
        re.MULTILINE,
    ),
}


def language_of(file_name: str, text: str, fence_info: str = "") -> Language | None:
    """Judge by shebang, then by the fence's label or the extension, then by content.

    Pass an empty `file_name` for a fence. None means that the text does not look like code.
    """
    head = text[:_SAMPLE_CHARS] if text[:1].strip() else text.lstrip()[:_SAMPLE_CHARS]
    if head.startswith("#!"):
        words = re.findall(r"[a-z]+", head.partition("\n")[0])
        if named := next((_BY_NAME[word] for word in words if word in _BY_NAME), None):
            return named
    label = re.match(r"[\s{.]*([\w-]*)", fence_info.lower())
    extension = file_name.lower().rpartition("/")[2].rpartition(".")[2]
    name = (label[1] if label else "") or extension
    if language := _BY_NAME.get(name) or _BY_NAME.get(name.rstrip("0123456789")):
        return language
    if (file_name and (extension in _PROSE or _MARKDOWN.search(head))) or head.startswith("<"):
        return None
    return _by_content(head, strictly=bool(file_name))


def _by_content(head: str, strictly: bool) -> Language | None:
    """A whole file must start like code or be mostly code: a manual that quotes a command is no script."""
    counts = {language: len(signs.findall(head)) for language, signs in _SIGNS.items()}
    best = max(counts, key=counts.__getitem__)
    if not counts[best]:
        return None
    lines = [line for line in head.split("\n") if line.strip() and not line.lstrip().startswith(("#", "//"))]
    starts_like_code = any(signs.match(line) for line in lines[:1] for signs in _SIGNS.values())
    return best if not strictly or starts_like_code or counts[best] * 3 >= len(lines) else None
