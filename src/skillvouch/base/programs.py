"""Finding another program without ever taking it from the working directory, which may be a clone."""

import os


def find_program(name: str) -> str | None:
    """Its absolute path. `shutil.which` and Windows itself look in the working directory first."""
    suffixes = [""]
    if os.name == "nt":
        known = (os.environ.get("PATHEXT") or ".COM;.EXE;.BAT;.CMD").lower().split(";")
        suffixes = [""] if os.path.splitext(name)[1].lower() in filter(None, known) else known
    folders = [""] if os.path.isabs(name) else filter(os.path.isabs, os.get_exec_path())
    paths = (os.path.join(folder, name + suffix) for folder in folders for suffix in suffixes)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)
