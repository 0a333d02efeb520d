"""Reads and writes stored files: versioned, strict JSON, and never half written."""

import json
import os
import tempfile
import uuid
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from verify.base.errors import InputError


class Record(BaseModel):
    """Base of all that is stored. Infinity and NaN are written as strings, which strict JSON allows."""

    model_config = ConfigDict(ser_json_inf_nan="strings", extra="forbid", defer_build=True)


R = TypeVar("R", bound=Record)


def read_json(path: Path, what: str) -> object:
    """The content of a JSON file. `what` names its kind in messages."""

    def unambiguous(pairs: list[tuple[str, object]]) -> dict[str, object]:
        found: dict[str, object] = {}
        for key, value in pairs:
            if (earlier := found.setdefault(key, value)) is not value and earlier != value:
                raise InputError(f"{path}: the {what} gives {key!r:.60} two different values. Keep one.")
        return found

    try:
        return json.loads(path.read_bytes(), object_pairs_hook=unambiguous)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot read the {what}: {error.strerror}. Check the path.") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: the {what} is not valid JSON ({error.msg}). "
            "Mend it there or, if it was cut short, write it again."
        ) from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: the {what} is not readable as JSON. Save it as JSON in UTF-8.") from None


def read_record(kind: type[R], path: Path, newest: int, what: str) -> R:
    """A record whose `format` is at most `newest`."""
    data = read_json(path, what)
    if not isinstance(data, dict) or type(data.get("format")) is not int:
        raise InputError(f"{path}: this is not a {what}: it has no `format` number. Check the path.")
    if data["format"] > newest:
        raise InputError(
            f"{path}: the {what} has format {data['format']}, and this lemmacheck reads up to format "
            f"{newest}. Upgrade lemmacheck."
        )
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(
            f"{path}: this is not a valid {what}: at `{place}`, {first['msg'].lower()}. "
            "Mend that entry or write the file again."
        ) from None


def ensure_writable(folder: Path) -> None:
    """Create `folder`, and fail before any work is done if nothing can be stored in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{folder}: cannot write to this folder: {cause}. Choose another.") from None


def write_text(path: Path, text: str, *, durable: bool = True) -> None:
    """Replace `path` in one step: a reader, a crash or a second writer sees the old file or the new.

    Without `durable` it does not wait for the disk, which suits many small files that can be made again.
    """
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    ensure_writable(path.parent)
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{path}: cannot write: {error.strerror}. Any earlier file is unchanged. "
            "Free some space or choose another folder."
        ) from None
    finally:
        draft.unlink(missing_ok=True)
