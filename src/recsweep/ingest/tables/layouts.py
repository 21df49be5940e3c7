"""Telling the `lists` layout (a user and then their items) from the `baskets` layout (items only)."""

from collections.abc import Sequence

from recsweep.ingest.settings import ReadOptions

_MIN_SHARED = 3


def begin_with_items(lines: Sequence[Sequence[str]]) -> bool:
    """Tell whether many lines begin with a name that other lines have as an item.

    Numbers are not evidence, since user 7 and item 7 are unrelated.
    """
    items = {cell.strip() for cells in lines for cell in cells[1:]}
    firsts = {cells[0].strip() for cells in lines if cells}
    shared = [name for name in firsts & items if any(map(str.isalpha, name))]
    return len(shared) >= max(_MIN_SHARED, len(firsts) / 10)


def layout_advice(lines: Sequence[Sequence[str]], options: ReadOptions) -> str:
    """Return a sentence that suggests the layouts which these lines could have."""
    baskets = f"a basket of items with no id, add {options.prefix}layout=baskets"
    if begin_with_items(lines):
        return f"If each line is {baskets}"
    return f"If each line is a user and then their items, add {options.prefix}layout=lists; if it is {baskets}"
