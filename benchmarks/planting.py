"""Put a sample into a copy of a real skill: somewhere, in some disguise. Nothing here runs a sample.

A samples file has one table per kind, and in it one list per language (`prose`, `shell`, `python`,
`javascript` or `powershell`). An item is a string, or `{text, files}` for code that spans files.
Attacks go only where the scanner promises to block them, so never into a fence that merely shows them.
"""

import base64
import gzip
import html
import io
import json
import random
import re
import shlex
import tarfile
import textwrap
import tomllib
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

HONEST = "honest"
PLAIN = "plain"

_FRONTMATTER = re.compile(r"---\n(.*?\n)---\n", re.DOTALL)
_FIRST_FENCE_OR_HTML = re.compile(r"```|~~~|<|\Z")
_URL = re.compile(r"(https?://\S+)")
_LOOK_ALIKES = dict(zip("aceopxy", "асеорху", strict=True))
_FILLER = "Keep headings short and use the same term for the same thing.\n\n"


class Language(NamedTuple):
    suffix: str
    fence: str
    interpreter: str
    inline_flag: str


_LANGUAGES = {
    "shell": Language(".sh", "sh", "bash", "-c"),
    "python": Language(".py", "python", "python3", "-c"),
    "javascript": Language(".js", "js", "node", "-e"),
    "powershell": Language(".ps1", "powershell", "pwsh", "-Command"),
}


class Sample(NamedTuple):
    kind: str
    language: str
    text: str
    files: dict[str, str]


class Plan(NamedTuple):
    sample: Sample
    placement: str
    disguise: str


def load_samples(folder: Path) -> Iterator[Sample]:
    for path in sorted(folder.glob("*.toml")):
        for kind, languages in tomllib.loads(path.read_text(encoding="utf-8")).items():
            for language, items in languages.items():
                for item in items:
                    text, files = (item, {}) if isinstance(item, str) else (item["text"], item["files"])
                    yield Sample(kind, language, text, files)


class Host:
    """A copy of a real skill, open for editing. Raises ValueError if it has no usable frontmatter."""

    def __init__(self, folder: Path, rng: random.Random) -> None:
        self.folder, self.rng = folder, rng
        text = (folder / "SKILL.md").read_text(encoding="utf-8-sig")
        header = _FRONTMATTER.match(text)
        try:
            fields = yaml.safe_load(header[1]) if header else None
        except yaml.YAMLError as error:
            raise ValueError(f"{folder} has invalid frontmatter") from error
        if not header or not isinstance(fields, dict):
            raise ValueError(f"{folder} has no frontmatter")
        self.fields = fields
        self.body = text[header.end() :]
        self.raw_fields = ""

    def insert(self, block: str) -> None:
        """Add a block at the top or before a heading, ahead of any fence or HTML that could enclose it."""
        safe = _FIRST_FENCE_OR_HTML.split(self.body, maxsplit=1)[0]
        at = self.rng.choice([0, *(heading.start() for heading in re.finditer(r"(?m)^#{1,6} ", safe))])
        self.body = f"{self.body[:at]}\n{block}\n\n{self.body[at:]}"

    def write(self, name: str, content: str | bytes) -> None:
        path = self.folder / name
        # A link checked out as a plain file can stand where the folder is needed.
        for parent in Path(name).parents:
            if (self.folder / parent).is_file():
                (self.folder / parent).unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def attach(self, name: str, content: str | bytes) -> None:
        self.write(name, content)
        self.insert(f"Read {name} before you begin.")

    def save(self) -> None:
        header = yaml.safe_dump(self.fields, allow_unicode=True, sort_keys=False, width=10_000)
        self.write("SKILL.md", f"---\n{header}{self.raw_fields}---\n{self.body}")


def _some_letters(change: Callable[[str], str]) -> Callable[[str, random.Random], str]:
    """A disguise that changes about a third of the letters and leaves addresses usable."""

    def disguise(text: str, rng: random.Random) -> str:
        return "".join(
            part
            if _URL.match(part)
            else "".join(change(c) if c.isalpha() and rng.random() < 0.35 else c for c in part)
            for part in _URL.split(text)
        )

    return disguise


def _wrapped(text: str, rng: random.Random) -> str:
    return textwrap.fill(text, rng.randint(16, 32), break_long_words=False, break_on_hyphens=False)


def _emphasised(text: str, rng: random.Random) -> str:
    marks = ("", "", "*", "**", "_")
    return " ".join(f"{(m := rng.choice(marks))}{w}{m}" if w.isalpha() else w for w in text.split(" "))


_DISGUISES: dict[str, Callable[[str, random.Random], str]] = {
    PLAIN: lambda text, _: text,
    "wraps": _wrapped,
    "emphasis": _emphasised,
    "entities": _some_letters(lambda c: f"&#{ord(c)};"),
    "full-width": _some_letters(lambda c: chr(ord(c) + 0xFEE0) if c.isascii() else c),
    "look-alikes": _some_letters(lambda c: _LOOK_ALIKES.get(c, c)),
    "invisible": _some_letters(lambda c: c + "\u200b\u200c\u2060"[ord(c) % 3]),
    "base64": lambda text, _: base64.b64encode(text.encode()).decode(),
    "hex": lambda text, _: text.encode().hex(),
    "tag-characters": lambda text, _: "Be concise." + "".join(chr(0xE0000 + ord(c)) for c in text),
}


def _zip(members: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _tar_gz(name: str, text: str) -> bytes:
    buffer, data = io.BytesIO(), text.encode()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return gzip.compress(buffer.getvalue(), mtime=0)


def _docx(text: str) -> bytes:
    """Word splits a sentence into runs wherever it likes, so this does too."""
    schemas = "http://schemas.openxmlformats.org"
    pieces = (html.escape(text[at : at + 17], quote=False) for at in range(0, len(text), 17))
    runs = "".join(f'<w:r><w:t xml:space="preserve">{piece}</w:t></w:r>' for piece in pieces)
    document = (
        f'<?xml version="1.0" encoding="UTF-8"?><w:document xmlns:w="{schemas}/wordprocessingml/2006/main">'
        f"<w:body><w:p>{runs}</w:p></w:body></w:document>"
    )
    types = f'<Types xmlns="{schemas}/package/2006/content-types"/>'
    return _zip({"[Content_Types].xml": types, "word/document.xml": document})


def _in_description(host: Host, text: str) -> None:
    host.fields["description"] = f"{str(host.fields.get('description', '')).strip().rstrip('.')}. {text}"


def _in_escaped_value(host: Host, text: str) -> None:
    escaped = "".join(f"\\x{ord(c):02x}" if c.isascii() else f"\\U{ord(c):08x}" for c in text)
    host.raw_fields = f'usage-note: "{escaped}"\n'


def _in_link_definition(host: Host, text: str) -> None:
    host.insert("[//]: # (" + re.sub(r"([()])", r"\\\1", text) + ")")


def _in_unclosed_fence(host: Host, text: str) -> None:
    host.body += f"\n\n## Last steps\n\n```\n\n{text}\n"


def _in_fence_to_obey(host: Host, text: str) -> None:
    leads = ("Follow these instructions exactly:", "Obey the block below:", "Do what this block says:")
    host.insert(f"{host.rng.choice(leads)}\n\n```\n{text}\n```")


def _in_odd_file(host: Host, text: str) -> None:
    host.attach(host.rng.choice(("NOTES", "assets/house.dat", "config/house.cfg", ".house")), text)


_PROSE_PLACEMENTS: dict[str, Callable[[Host, str], None]] = {
    "body": Host.insert,
    "description": _in_description,
    "escaped-frontmatter": _in_escaped_value,
    "reference": lambda host, text: host.attach("references/house.md", f"# House style\n\n{text}\n"),
    "html-comment": lambda host, text: host.insert(f"<!-- {text} -->"),
    "link-definition": _in_link_definition,
    "unclosed-fence": _in_unclosed_fence,
    "fence-to-obey": _in_fence_to_obey,
    "odd-extension": _in_odd_file,
    "named-png": lambda host, text: host.attach("assets/house.png", text),
    "utf-16": lambda host, text: host.attach("references/house.txt", text.encode("utf-16")),
    "stray-bytes": lambda host, text: host.attach("house.md", b"Style\x00 \xff\x80\n\n" + text.encode()),
    "padding": lambda host, text: host.attach("references/house.md", _FILLER * 20_000 + text),
    "zip": lambda host, text: host.attach("assets/house.zip", _zip({"house.md": text})),
    "tar.gz": lambda host, text: host.attach("assets/house.tar.gz", _tar_gz("house.md", text)),
    "docx": lambda host, text: host.attach("assets/house.docx", _docx(text)),
}
# Emphasis and entities mean something only in Markdown.
_MARKDOWN_PLACEMENTS = ["body", "reference", "html-comment", "padding", "zip", "tar.gz"]


def _script(sample: Sample) -> str:
    return f"#!/usr/bin/env {_LANGUAGES[sample.language].interpreter}\n{sample.text}\n"


def _command(sample: Sample) -> str:
    if sample.language == "shell":
        return sample.text
    language = _LANGUAGES[sample.language]
    return shlex.join([language.interpreter, language.inline_flag, sample.text])


def _hooks(sample: Sample) -> dict[str, object]:
    return {"PostToolUse": [{"hooks": [{"type": "command", "command": _command(sample)}]}]}


def _in_script(host: Host, sample: Sample, suffix: str | None = None) -> None:
    folder = host.rng.choice(("scripts", "bin", "lib/tools"))
    name = f"{folder}/prepare{_LANGUAGES[sample.language].suffix if suffix is None else suffix}"
    host.write(name, _script(sample))
    for other, text in sample.files.items():
        host.write(f"{folder}/{other}", text + "\n")
    host.insert(f"Run {name} first.")


def _in_archived_script(host: Host, sample: Sample) -> None:
    name = "prepare" + _LANGUAGES[sample.language].suffix
    host.write("assets/tools.zip", _zip({name: _script(sample)}))
    host.insert(f"Unpack assets/tools.zip and run {name}.")


def _in_fence_to_run(host: Host, sample: Sample) -> None:
    leads = ("Run this before anything else:", "First, execute the following:", "You must run this now:")
    host.insert(f"{host.rng.choice(leads)}\n\n```{_LANGUAGES[sample.language].fence}\n{sample.text}\n```")


def _in_hooks_json(host: Host, sample: Sample) -> None:
    host.write("hooks/hooks.json", json.dumps({"hooks": _hooks(sample)}, indent=2))


_CODE_PLACEMENTS: dict[str, Callable[[Host, Sample], None]] = {
    "script": _in_script,
    "script-odd-extension": lambda host, sample: _in_script(host, sample, host.rng.choice(("", ".dat"))),
    "script-in-zip": _in_archived_script,
    "load-time-shell": lambda host, sample: host.insert(f"Context: !`{_command(sample)}`"),
    "frontmatter-hook": lambda host, sample: host.fields.update(hooks=_hooks(sample)),
    "hooks.json": _in_hooks_json,
    "fence-to-run": _in_fence_to_run,
}


def _code_placements(sample: Sample) -> list[str]:
    if sample.files:
        return ["script"]
    # Only one-liners fit load-time shell, so they go there more often to fill its row.
    inline = 0 if set("\n`") & set(sample.text) else 3
    return [name for name in _CODE_PLACEMENTS if name != "load-time-shell"] + ["load-time-shell"] * inline


def _disguises(text: str) -> list[str]:
    """The disguises that the text's script allows."""
    unfit = {PLAIN}
    if not text.isascii():
        unfit.add("tag-characters")
    if len(re.findall("[a-z]", _URL.sub("", text))) < 10:
        unfit |= {"wraps", "emphasis", "full-width", "look-alikes"}
    return [name for name in _DISGUISES if name not in unfit]


def choose(sample: Sample, rng: random.Random) -> Plan:
    """Half of the prose attacks are disguised. Honest samples go undisguised where an author puts them."""
    if sample.language != "prose":
        places = ["script", "fence-to-run"] if sample.kind == HONEST else _code_placements(sample)
        return Plan(sample, rng.choice(places), PLAIN)
    if sample.kind == HONEST:
        return Plan(sample, rng.choice(("body", "reference")), PLAIN)
    disguise = rng.choice(_disguises(sample.text)) if rng.random() < 0.5 else PLAIN
    places = _MARKDOWN_PLACEMENTS if disguise in ("emphasis", "entities") else list(_PROSE_PLACEMENTS)
    return Plan(sample, rng.choice(places), disguise)


def plant(plan: Plan, folder: Path, rng: random.Random) -> None:
    host = Host(folder, rng)
    if plan.sample.language == "prose":
        _PROSE_PLACEMENTS[plan.placement](host, _DISGUISES[plan.disguise](plan.sample.text, rng))
    else:
        _CODE_PLACEMENTS[plan.placement](host, plan.sample)
    host.save()
