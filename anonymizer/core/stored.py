"""JSON: reading the versioned files, and writing whatever may hold a file's name."""

import codecs
import json
from pathlib import Path

import msgspec

from anonymizer.errors import AnonymizerError


class _Header(msgspec.Struct):
    format: str
    version: int


def read_document[Document: msgspec.Struct](
    path: Path, kind: type[Document], name: str, version: int, error: type[AnonymizerError]
) -> Document:
    """Decode and validate a file whose `format` must be `name`, or raise `error`."""
    try:
        data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        header = msgspec.json.decode(data, type=_Header)
        if header.format != name:
            raise error(f"{path}: its format is {header.format!r}, not {name!r}")
        if header.version != version:
            raise error(f"{path}: it is version {header.version}; this release reads {version}")
        return msgspec.json.decode(data, type=kind)
    except OSError as cause:
        raise error(f"{path}: {cause.strerror}") from cause
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as cause:
        raise error(f"{path}: not a valid {name} file: {cause}") from cause


def json_text(value: object, indent: int | None = None) -> str:
    """By the standard encoder, because it can escape file names that are not UTF-8."""
    return json.dumps(msgspec.to_builtins(value), indent=indent)
