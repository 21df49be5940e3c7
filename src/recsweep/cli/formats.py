"""Writing a table, a block at a time, as CSV, JSON Lines or Parquet. Text is always UTF-8."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from recsweep.util.files import csv_text, looks_like_a_formula
from recsweep.util.progress import note
from recsweep.util.text import plural

if TYPE_CHECKING:
    import pandas as pd

_Blocks = Iterable["pd.DataFrame"]


def write_table(blocks: _Blocks, stream: BinaryIO, out: Path | None) -> None:
    """Write the blocks as one table, in the format that the suffix of `out` names. The default is CSV."""
    writers = {".parquet": _write_parquet, ".jsonl": _write_json_lines, ".ndjson": _write_json_lines}
    writers.get(out.suffix.lower() if out else "", _write_csv)(blocks, stream)


def _write_csv(blocks: _Blocks, stream: BinaryIO) -> None:
    escaped_ids: set[str] = set()
    for number, block in enumerate(blocks):
        stream.write(csv_text(block, header=not number).encode(errors="replace"))
        for role in block.columns.intersection(["user", "item"]):
            escaped_ids.update(filter(looks_like_a_formula, block[role].unique()))
    if escaped_ids:
        note(
            f"In the CSV, an apostrophe was added before {plural(len(escaped_ids), 'id')}, such as "
            f"{min(escaped_ids)!r}, that a spreadsheet would run as a formula. recsweep removes it when reading. "
            "For exact ids, give out=FILE.parquet or out=FILE.jsonl."
        )


def _write_json_lines(blocks: _Blocks, stream: BinaryIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    for block in blocks:
        columns = (cells.astype(object).where(cells.notna(), None).tolist() for _, cells in block.items())
        names = list(block.columns)
        lines = (encode(dict(zip(names, row, strict=True))) + "\n" for row in zip(*columns, strict=True))
        stream.write("".join(lines).encode(errors="replace"))


def _write_parquet(blocks: _Blocks, stream: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with ExitStack() as closing:
        writer = None
        for block in blocks:
            table = pa.Table.from_pandas(block, preserve_index=False)
            writer = writer or closing.enter_context(pq.ParquetWriter(stream, table.schema))
            writer.write_table(table)
