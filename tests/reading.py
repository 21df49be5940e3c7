"""Small files in the shapes of real ones, and the steps that read them."""

import io
import re
import shlex
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import xlwt

from recsweep.config.compose import sweep_config
from recsweep.errors import UserError
from recsweep.ingest.load import load, read_input
from recsweep.workflows.steps.inputs import times_needed

ROWS = [("Zoë", "0043", 4.5), ("43", "12345678X", 0.0), ("NA", "43", 3.0), ("Zoë", "café", 2.5), ("null", "0043", 5.0)]
HEADER = ("user", "item", "rating")

# 200 rows, 20 users and 15 items.
CLEAN = [(str(u), str(101 + i), 1 + (3 * u + i * i) % 5) for u in range(1, 21) for i in range(15) if (u + i) % 3]
LOG = [(user, item, 1) for user, item, _ in CLEAN]


def text(separator=",", header=HEADER, form="{}", rows=ROWS):
    return "".join(separator.join(map(form.format, row)) + "\n" for row in ([header] if header else []) + rows)


def table(header, row=lambda n, *cells: cells, separator=","):
    """The clean rows, each changed by `row`, which takes its number, user, item and rating."""
    rows = [row(n, *cells) for n, cells in enumerate(CLEAN)]
    return text(separator, header and header.split(","), rows=rows)


def frame(rows=CLEAN):
    return pd.DataFrame(rows, columns=HEADER)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def dataset(content, *overrides, name="ratings.txt"):
    """As `recsweep data` reads it. Without content, the file is there already."""
    if content is not None:
        write(name, content)
    config = sweep_config(["data=file", f"data.path={name}", *overrides])
    return load(
        read_input(config.data, times=times_needed(config)),
        config.data,
        with_attributes=config.model.attributes,
    )


def rows_of(data):
    triples = zip(data.interactions.users, data.interactions.items, data.interactions.values, strict=True)
    return [(data.users.ids[user], data.items.ids[item], value) for user, item, value in triples]


def read(*arguments, **options):
    return rows_of(dataset(*arguments, **options))


def question(*arguments, **options):
    with pytest.raises(UserError) as asked:
        dataset(*arguments, **options)
    return str(asked.value)


def offered(message):
    """The overrides in a message, as a shell would pass them on."""
    return [shlex.split(found)[0] for found in re.findall(r"'data\.\S+=[^']*'|data\.[\w.]+=\S*[^\s.,;]", message)]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, index=False, header=False)
    return buffer.getvalue()


def strict(content):
    """The same workbook in the namespaces of Strict Open XML."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    pattern = rb"schemas\.openxmlformats\.org/(spreadsheetml|officeDocument)/2006"
    return zipped(
        {name: re.sub(pattern, rb"purl.oclc.org/ooxml/\1", archive.read(name)) for name in archive.namelist()}
    )


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("orders")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
