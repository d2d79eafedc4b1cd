"""Saved models: small, versioned JSON with no rows and no code."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from fitline.atomic import replacing
from fitline.errors import FitlineError
from fitline.inference.fitted import Fitted
from fitline.storage import codec, shapes

FORMAT = "fitline model"
VERSION = 1
MOST_BYTES = 2**32


def save(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    model = codec.encode(fitted)
    document = {"format": FORMAT, "version": VERSION, "checksum": _checksum(model), "model": model}
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, ensure_ascii=False) + "\n", encoding="utf-8")


def load(path: str | os.PathLike[str]) -> Fitted:
    document = _read(path)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FitlineError(f"{path} is not a fitline model. Make one with `fitline fit --save`.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise FitlineError(
            f"{path} was saved by a newer fitline (format {version}; this one reads up to "
            f"{VERSION}). Upgrade fitline to open it."
        )
    try:
        if version != VERSION or document["checksum"] != _checksum(document["model"]):
            raise ValueError("its contents do not match its checksum")
        fitted = codec.decode(document["model"], Fitted)
        shapes.check(fitted)
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise FitlineError(f"{path} is damaged: {error}. Fit and save the model again.") from error
    return fitted


def _read(path: str | os.PathLike[str]) -> Any:
    try:
        file = Path(path).expanduser()
        if file.stat().st_size > MOST_BYTES:
            raise FitlineError(f"{path} is too large to be a fitline model.")
        content = file.read_bytes()
    except OSError as error:
        raise FitlineError(f"Cannot read the model {path}: {error.strerror}.") from error
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise FitlineError(
            f"{path} is damaged, or is not a fitline model: it is not valid JSON ({error})."
        ) from error


def _checksum(model: Any) -> str:
    """Of the values rather than the bytes, so that reformatting the file does no harm."""
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()[:16]
