"""Decompressing and decoding files. A file that is too large for memory is refused before it is fully read."""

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
from typing import Any, cast

import webencodings

from recsweep.errors import UserError, first_line
from recsweep.ingest.settings import ReadOptions
from recsweep.ingest.sources import File, refuse_pointer
from recsweep.util import memory

LESS_DATA = "Give fewer rows, or save it as Parquet, of which only the columns in use are read."
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)  # or an encrypted zip
_CHUNK = 1 << 20
_BYTES_PER_BYTE = 4  # the text, a copy with other line ends or separators, and the columns in use


@dataclass(frozen=True)
class Text:
    """A decoded text file. `content` is always UTF-8 with \\n line ends, and `encoding` is the file's original one."""

    name: str
    content: bytes
    encoding: str

    def lines(self) -> io.TextIOWrapper:
        """Return a new stream of the text's lines."""
        return io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8", newline="")


def is_packed(file: File) -> bool:
    """Tell whether the file can only be read once from start to end, like a compressed file or a pipe."""
    return not (isinstance(file, Path) and file.is_file()) or file.suffix.lower() in _UNPACKERS


@contextmanager
def opened(file: File, name: str) -> Iterator[Any]:
    """Open a file as a stream of decompressed bytes, and turn read errors into a `UserError`."""
    unpack = _UNPACKERS.get(file.suffix.lower())
    try:
        with file.open("rb") as raw, unpack(raw) if unpack else raw as stream:
            refuse_pointer(cast(io.BufferedReader, raw).peek(100), name)
            yield stream
    except _DAMAGE as error:
        reason = "No such file" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", None)
        raise UserError(f"Cannot read {name}: {reason or first_line(error)}. Check the path and the file.") from error


def require_file_memory(file: File, name: str) -> None:
    """Check that there is enough memory for the file's known size, which is a lower bound."""
    size = file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
    memory.require(size * _BYTES_PER_BYTE, f"Reading {name}", LESS_DATA)


def read_bytes(stream: Any, name: str) -> bytes:
    """Read a whole stream, checking the free memory after each chunk."""
    content = io.BytesIO()
    content.writelines(_chunks(stream, content, name))
    return content.getvalue()


def read_text(stream: Any, name: str, options: ReadOptions) -> Text:
    """Decode a stream by its byte-order mark, or else with the configured encoding, or else as UTF-8."""
    codec = codecs.lookup(options.encoding or "utf-8")
    content = io.BytesIO()
    try:
        chunks = _chunks(stream, content, name)
        pieces, encoding = webencodings.iter_decode(chunks, webencodings.Encoding(codec.name, codec), "strict")
        for piece in pieces:
            if not content.tell() and "\0" in piece.partition("\n")[0]:
                raise _not_text(name, 1, codec.name, options)
            content.write(piece.encode())
    except UnicodeDecodeError as error:
        before = content.getvalue() + error.object[: error.start]
        raise _not_text(name, (before.count(b"\n") or before.count(b"\r")) + 1, codec.name, options) from error
    text = content.getvalue()
    content.close()
    text = text.replace(b"\r\n", b"\n")
    return Text(name, text.replace(b"\r", b"\n"), encoding.name)


def _not_text(name: str, line: int, encoding: str, options: ReadOptions) -> UserError:
    return UserError(
        f"{name}, line {line}: this is not text in {encoding}. Save it as CSV in UTF-8, or name its encoding with "
        f"{options.prefix}encoding=NAME: usual ones are cp1252, latin-1, cp1251, gbk, shift_jis and utf-16-le."
    )


def _chunks(stream: Any, gathered: io.BytesIO, name: str) -> Iterator[bytes]:
    while chunk := stream.read(_CHUNK):
        memory.require(gathered.tell() * (_BYTES_PER_BYTE - 1) + 16 * len(chunk), f"Reading {name}", LESS_DATA)
        yield chunk
