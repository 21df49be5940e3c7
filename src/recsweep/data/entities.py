"""The users, or the items, of a data set."""

from dataclasses import dataclass, field

from scipy import sparse


@dataclass(frozen=True)
class Entities:
    """The users, or the items: ids in index order, and what their table says of them.

    Each attribute is an ids x values matrix whose rows sum to 1, or are empty where nothing is known. `test_only` has
    the ids that only a test file has, which are numbered on from the others. `links` has the items x items matrix
    of each file that a model takes as its graph.
    """

    ids: list[str]
    attributes: dict[str, sparse.csr_array] = field(default_factory=dict)
    titles: list[str] | None = None
    test_only: list[str] = field(default_factory=list)
    links: dict[str, sparse.csr_array] = field(default_factory=dict)
