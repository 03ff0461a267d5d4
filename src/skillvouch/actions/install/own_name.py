"""Skills that have another name here than in their source."""

import os
from contextlib import suppress

from skillvouch.base import limits
from skillvouch.base.digests import digest_of
from skillvouch.base.files import read_regular
from skillvouch.lock.entry import Entry
from skillvouch.lock.publisher import SIGNATURE_FILE
from skillvouch.lock.renaming import renamed, was_renamed
from skillvouch.units.model import Snapshot


def with_name(skill: Snapshot, name: str) -> Snapshot:
    """Left as it is where other bytes would break a publisher's signature, or a link to or from the file."""
    entry = skill.entry
    if entry is None or SIGNATURE_FILE in skill.files or _is_linked(skill, entry):
        return skill
    data = renamed(skill.files[entry].data, name)
    file = skill.files[entry]._replace(data=data, digest=digest_of(data))
    return skill._replace(files={**skill.files, entry: file})


def keeps_own_name(skill: Snapshot, installed: Entry, location: str) -> bool:
    """Whether what is locked at `location` was renamed, so that `skill` must be too to take its place."""
    if not (skill.entry and installed.entry_file):
        return False
    with suppress(OSError):
        if was_renamed(read_regular(os.path.join(location, installed.entry_file), limits.FILE_BYTES)[0]):
            return True
    # A clone may not have fetched it yet.
    data = renamed(skill.files[skill.entry].data, os.path.basename(location))
    return digest_of(data) == installed.resources[installed.entry_file]


def _is_linked(skill: Snapshot, entry: str) -> bool:
    return entry in skill.links or any(os.path.basename(target) == entry for target in skill.links.values())
