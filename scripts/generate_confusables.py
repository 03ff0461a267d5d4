"""Make patterns/unicode/confusables.toml from Unicode's data (UTS #39).

python scripts/generate_confusables.py confusables.txt LICENSE
"""

import re
import sys
import tomllib
import unicodedata
from collections import defaultdict
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "patterns" / "unicode"
# An operator's pattern in these scripts must still match the folded text, and no one takes them for Latin.
KEPT_SCRIPTS = ("HEBREW", "ARABIC", "EXTENDED ARABIC", "IDEOGRAPHIC")
# The Russian patterns need a capital to fold as its small letter does, and this one's resembles no letter.
KEPT_LETTERS = "\N{CYRILLIC CAPITAL LETTER BE}"


def prototypes_in(data: str) -> dict[str, str]:
    """From each character to the text that Unicode says it can be mistaken for."""
    rows = re.findall(r"(?m)^(\w+) ;\s+([\w ]+) ;", data)
    return {chr(int(code, 16)): "".join(chr(int(part, 16)) for part in text.split()) for code, text in rows}


def reading(character: str, prototype: str, extras: dict[str, str]) -> str:
    """The Latin letters that a character is folded to, or nothing if it is left alone."""
    name, category = unicodedata.name(character, ""), unicodedata.category(character)
    if character in KEPT_LETTERS or name.startswith(KEPT_SCRIPTS) or category[0] == "M":
        return ""
    bare = "".join(part for part in prototype if not unicodedata.combining(part))
    letters = "m" if bare == "rn" else extras.get(bare, bare).lower()
    if not (letters.isascii() and letters.isalpha()) or (len(letters) > 1 and not name.startswith("LATIN")):
        return ""
    if category[0] in "SP" and (bare != prototype or bare == "l"):
        return ""  # A currency sign or a bar stands beside words, and would become a part of them.
    # Unicode has one class for `l` and `I`.
    return "i" if bare == "l" and (category == "Lu" or re.search(r"LETTER.* I$", name)) else letters


def table(data: str) -> dict[str, str]:
    prototypes = prototypes_in(data)
    listed = tomllib.loads((FOLDER / "extras.toml").read_text("utf-8"))["reads_as"]
    extras = {character: plain for plain, characters in listed.items() for character in characters}
    # Whatever can be mistaken for one of the extras reads as that does.
    classes = {prototypes.get(character, character): plain for character, plain in extras.items()}
    classes = {prototype: plain for prototype, plain in classes.items() if not prototype.isascii()}
    found: dict[str, str] = defaultdict(str)
    for character, prototype in sorted(prototypes.items()):
        base = unicodedata.normalize("NFKD", character)[0]
        left_to_nfkd = base.isascii() or (base != character and base in prototypes | extras)
        if not left_to_nfkd and character not in extras:
            found[reading(character, prototype, classes)] += character
    return {letters: found[letters] for letters in sorted(found) if letters}


def main(confusables: str, licence: str) -> None:
    data = Path(confusables).read_text("utf-8-sig")
    credit = "\n".join(line[2:] for line in data.partition("\n\n")[0].splitlines()[:10])
    notice = Path(licence).read_text("utf-8-sig").partition("COPYRIGHT AND PERMISSION NOTICE")[2]
    head = f"Made by scripts/generate_confusables.py from this file. Edit extras.toml instead.\n\n{credit}"
    comments = [f"# {line}".rstrip() for line in f"{head}{notice.partition('-----')[0]}".strip().splitlines()]
    rows = [f'{letters} = "{characters}"' for letters, characters in table(data).items()]
    (FOLDER / "confusables.toml").write_bytes("\n".join([*comments, "", "[reads_as]", *rows, ""]).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
