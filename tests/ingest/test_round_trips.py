"""Whatever pandas writes is read exactly or refused, and a clean file has the hash that 0.1.0 gave it."""

import csv
import io
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recsweep.errors import UserError
from tests.reading import CLEAN, dataset, frame, read, table, write, xls

LETTERS = list("ab01 ,;|:\t\n\"'é東=-.\\#")
NAMES = {"user": ["user", "User ID", "customer_id"], "item": ["item", "movieId", "SKU"], "rating": ["rating", "Stars"]}
CHECKS = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
SEEDS = st.integers(0, 2**32)


def random_table(random, is_log):
    """The rows that it means, and the columns of each role and of others in any order."""

    def words(count, longest):
        return ["".join(random.choice(LETTERS, random.integers(1, longest))) for _ in range(count)]

    def ids():
        odd = {word.strip() for word in words(10, 7)} - {""}
        return sorted(odd | {"007", "7", "NA", "1e3"} if random.random() < 0.7 else set(map(str, range(10, 20))))

    pairs = list(product(ids(), ids()[-6:]))
    pairs = [pairs[n] for n in random.permutation(len(pairs))[: random.integers(5, 60)]]
    rows = [(user, item, 1 if is_log else 1 + n % 5) for n, (user, item) in enumerate(pairs)]
    columns = dict(zip(NAMES, zip(*rows, strict=True), strict=True))
    if is_log:
        del columns["rating"]
    extras = {"review": words(len(rows), 40), "comment, 2": words(len(rows), 3), "row id": range(len(rows))}
    if not is_log:
        extras["weight"] = random.random(len(rows))
    columns |= {name: cells for name, cells in extras.items() if random.random() < 0.5}
    return rows, pd.DataFrame(columns)[random.permutation(list(columns))]


def as_csv(random, cells, separators, **options):
    return cells.to_csv(
        sep=str(random.choice(list(separators))),
        quoting=int(random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])),
        lineterminator=str(random.choice(["\n", "\r\n"])),
        **options,
    )


def with_usual_names(random, cells):
    return cells.rename(columns={role: str(random.choice(names)) for role, names in NAMES.items()})


@CHECKS
@given(SEEDS, st.booleans())
def test_text_with_usual_headers_is_read(seed, is_log):
    random = np.random.default_rng(seed)
    rows, cells = random_table(random, is_log)
    assert read(as_csv(random, with_usual_names(random, cells), ",;\t| ", index=random.random() < 0.3)) == rows


@settings(CHECKS, max_examples=15)
@given(SEEDS, st.booleans())
def test_so_are_the_other_forms(seed, is_log):
    random = np.random.default_rng(seed)
    rows, cells = random_table(random, is_log)
    cells = with_usual_names(random, cells)
    assert read(cells.to_parquet()) == read(cells.to_json(orient="records", lines=True)) == rows
    assert read(cells.to_json(orient="records", indent=int(random.integers(3)))) == rows
    assert read(xls([cells.columns.tolist(), *cells.astype(str).to_numpy().tolist()])) == rows
    book = io.BytesIO()
    cells.replace("^=", "x", regex=True).to_excel(book)  # which would be a formula
    assert read(book.getvalue()) == read(cells.replace("^=", "x", regex=True).to_parquet())


@CHECKS
@given(SEEDS, st.booleans())
def test_any_other_text_is_read_exactly_or_refused(seed, has_header):
    """Without a header, the usual order is the only one that means anything."""
    random = np.random.default_rng(seed)
    rows, cells = random_table(random, is_log=False)
    cells = cells if has_header else cells[["user", "item", "rating"]]
    with suppress(UserError):
        assert read(as_csv(random, cells, ",;\t| ^~:", index=False, header=has_header)) == rows


@settings(CHECKS, max_examples=40)
@given(SEEDS)
def test_baskets_are_read_exactly_or_refused(seed):
    random = np.random.default_rng(seed)
    names = [f"good{''.join(random.choice(LETTERS, 2))}{n}" for n in range(12)]
    baskets = [random.choice(names, random.integers(1, 7), replace=False).tolist() for _ in range(40)]
    separator = str(random.choice(list(",;\t|")))
    content = pd.DataFrame(map(pd.Series, baskets)).to_csv(sep=separator, index=False, header=False)
    rows = [(str(number), item, 1) for number, items in enumerate(baskets, start=1) for item in items]
    assert read(content, "data.layout=baskets", f"data.separator={separator}") == rows
    with suppress(UserError):
        assert read(content, "data.layout=baskets") == rows


def dated(form):
    moments = pd.date_range("2021-03-01", periods=200, freq="25h").strftime(form)
    return table("user,item,rating,date", lambda n, *row: (*row, moments[n]))


RELEASED = {
    "ratings": (table("user,item,rating"), (), "04ed6d473723612d"),
    "floats as ids": (frame().astype(float).to_csv(), (), "d081d4280dd89226"),
    "floats in Parquet": (frame().astype("float32").to_parquet(), (), "04ed6d473723612d"),
    "clicks": (table("user,item,click", lambda n, u, i, r: (u, i, int(r > 3))), (), "ba77a23a89a7530b"),
    "repeats": (
        frame(CLEAN + CLEAN[:9]).assign(time=range(209, 0, -1)).to_csv(),
        ("data.missing=2",),
        "c871d27b79969015",
    ),
    "ISO times": (dated("%Y-%m-%dT%H:%M:%S.25+02:00"), ("split=temporal",), "efd0d7ccf9eab4d3"),
    "days first": (dated("%d/%m/%Y %H:%M"), ("split=temporal",), "ae9443f10969c2af"),
    "days as numbers": (dated("%Y%m%d"), ("split=temporal",), "7f0ac92330eb9132"),
    "attributes": (table(None), ("data.item_path=items.csv", "model=fm", "model.attributes=true"), "2d700033a8f87876"),
    "a test file": (table(None), ("data.test_path=test.csv",), "e4824c10a910a209"),
}


@pytest.mark.parametrize("case", RELEASED)
def test_a_clean_file_has_the_hash_that_the_first_release_gave_it(case):
    content, overrides, digest = RELEASED[case]
    write("items.csv", "item,price,tags\n" + "".join(f"{n},{n * 1.37},a|{n % 3}\n" for n in range(140, 100, -1)))
    write("test.csv", frame([*CLEAN[::5], ("new", "101", 3), ("1", "new", 2), ("newer", "new", 1)]).to_csv())
    assert dataset(content, *overrides).digest == digest
