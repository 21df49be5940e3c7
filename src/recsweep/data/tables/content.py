"""A file's bytes, unpacked, and its text. What is too large for memory is refused before it has all been read."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import webencodings

from recsweep import memory
from recsweep.data.settings import Form
from recsweep.data.sources import File
from recsweep.errors import UserError, first_line

LESS_DATA = "Give fewer rows, or save it as Parquet, of which only the columns in use are read."
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)  # a zip's password too
_CHUNK = 1 << 20
_COPIES = 2  # while line ends or a long separator are replaced


@dataclass(frozen=True)
class Text:
    """`content` is UTF-8 with \\n as its line end, whatever the file had."""

    name: str
    content: bytes
    encoding: str

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8", newline="")


@contextmanager
def opened(file: File, name: str) -> Iterator[Any]:
    unpack = _UNPACKERS.get(Path(file.name).suffix.lower())
    try:
        if isinstance(file, Path) and file.suffix.lower() != ".parquet":
            memory.require(file.stat().st_size * _COPIES, f"Reading {name}", LESS_DATA)
        with file.open("rb") as raw, unpack(raw) if unpack else raw as stream:
            yield stream
    except _DAMAGE as error:
        reason = "No such file" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", None)
        raise UserError(f"Cannot read {name}: {reason or first_line(error)}. Check the path and the file.") from error


def read_bytes(stream: Any, name: str) -> bytes:
    content = io.BytesIO()
    content.writelines(_chunks(stream, content, name))
    return content.getvalue()


def read_text(stream: Any, name: str, form: Form) -> Text:
    """A byte-order mark decides, then the encoding that was named, then UTF-8."""
    codec = codecs.lookup(form.encoding or "utf-8")
    content = io.BytesIO()
    setting = f"{form.prefix}encoding"
    try:
        chunks = _chunks(stream, content, name)
        pieces, encoding = webencodings.iter_decode(chunks, webencodings.Encoding(codec.name, codec), "strict")
        content.writelines(piece.encode() for piece in pieces)
    except UnicodeDecodeError as error:
        before = content.getvalue() + error.object[: error.start]
        line = (before.count(b"\n") or before.count(b"\r")) + 1
        raise UserError(
            f"{name}, line {line}: this is not text in {codec.name}. Save it as CSV in UTF-8, or add {setting}=NAME: "
            "cp1252 or latin-1 for Western Europe, cp1251 for Cyrillic, gbk for Chinese, shift_jis for Japanese."
        ) from error
    text = content.getvalue()
    content.close()
    if b"\0" in text[:100].partition(b"\n")[0]:
        raise UserError(
            f"{name}, line 1: this is not text in {encoding.name}. Save it as CSV in UTF-8, or if it is UTF-16 "
            f"without a byte-order mark, add {setting}=utf-16-le."
        )
    text = text.replace(b"\r\n", b"\n")
    return Text(name, text.replace(b"\r", b"\n"), encoding.name)


def _chunks(stream: Any, gathered: io.BytesIO, name: str) -> Iterator[bytes]:
    while chunk := stream.read(_CHUNK):
        memory.require(gathered.tell() + 16 * len(chunk), f"Reading {name}", LESS_DATA)
        yield chunk
