"""Writes a small working paper, for its author to edit."""

import re
from importlib.resources import files
from pathlib import Path

from verify.base.errors import InputError
from verify.base.storage import write_text
from verify.loading.families import families

_PLACEHOLDER = "my-paper"
_LONGEST_NAME = 40


def new(folder: Path) -> tuple[str, list[Path]]:
    """The name of the paper's family, which is made from the folder's, and the files that were written."""
    name = _family_name(folder)
    template = sorted(
        (x for x in (files("verify") / "template").iterdir() if x.name.endswith(".py")), key=str
    )
    try:
        if folder.exists() and not (
            folder.is_dir() and all(x.name.startswith(".") for x in folder.iterdir())
        ):
            raise InputError(f"{folder} is there already. Name a folder that is new or empty.")
    except OSError as error:
        raise InputError(f"{folder}: cannot read this: {error.strerror}.") from None
    for file in template:
        write_text(folder / file.name, file.read_text(encoding="utf-8").replace(_PLACEHOLDER, name))
    return name, [folder / file.name for file in template]


def _family_name(folder: Path) -> str:
    words = re.findall(r"[a-z0-9]+", folder.resolve().name.lower())
    name = "-".join(words)[:_LONGEST_NAME].strip("-") or _PLACEHOLDER
    return f"my-{name}" if name in families() else name
