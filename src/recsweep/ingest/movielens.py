"""The user and item tables of MovieLens, which have no header and predate UTF-8."""

import re

import pandas as pd

from recsweep.ingest.sources import Source
from recsweep.ingest.tables.content import opened

_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir "
    "Horror Musical Mystery Romance Sci-Fi Thriller War Western"
)
HEADERS = {
    "u.user": ["user", "age", "gender", "occupation", "zip"],
    "u.item": ["item", "title", "date", "video", "url", *_GENRES.split()],
    "users.dat": ["user", "gender", "age", "occupation", "zip"],
    "movies.dat": ["item", "title", "genres"],
}
FILES = (*HEADERS, "movies.csv", "ml-100k.item", "ml-100k.user")


def known_options(source: Source) -> dict[str, object]:
    """Return the values of `ReadOptions` that are known for this MovieLens file."""
    if source.file.name in ("u.user", "u.item"):
        return {"separator": "|", "quotes": False, "header": False, "encoding": "latin-1"}
    if source.file.name == "movies.dat" and _is_ml1m(source):
        return {"encoding": "latin-1"}
    return {}


def tidy(cells: pd.DataFrame, name: str) -> pd.DataFrame:
    """Convert a MovieLens user or item table to the same fields, whichever download it came from."""
    if name == "u.item":
        flags = cells[_GENRES.split()] == "1"
        cells = cells[["title"]].assign(genres=["|".join(flags.columns[row]) for row in flags.to_numpy()])
    if name == "ml-100k.item" and list(cells.columns) == ["movie_title", "release_year", "class"]:
        titles = cells["movie_title"] + " (" + cells["release_year"] + ")"
        cells = pd.DataFrame({"title": titles, "genres": cells["class"]})
    if name in FILES and list(cells.columns) == ["title", "genres"]:
        cells.insert(1, "year", cells["title"].str.extract(r".*\((\d{4})\)")[0].fillna(""))
    if name in ("u.user", "ml-100k.user", "users.dat"):
        cells = cells.drop(columns=["zip", "zip_code"], errors="ignore")  # nearly one value for each user
    return cells


def _is_ml1m(movies: Source) -> bool:
    """Tell the movies.dat of ML-1M from those of ML-10M and MovieTweetings, which are in UTF-8."""
    users = movies.beside("users.dat")
    if users is None:
        return movies.path.parent.name == "ml-1m"
    with opened(users.file, str(users.path)) as stream:
        return re.match(rb"\d+::[FM]::", stream.read(20)) is not None
