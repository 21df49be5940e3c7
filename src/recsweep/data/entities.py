"""The users, or the items, of a data set."""

from dataclasses import dataclass, field

from scipy import sparse


@dataclass(frozen=True)
class Entities:
    """The users, or the items: their ids and side information.

    Attributes:
        ids: The ids as text, in index order.
        attributes: For each attribute, an ids x values matrix. A row sums to 1, or is empty if the value is unknown.
        titles: The title of each id, if titles were given.
        test_only: The ids that occur only in a separate test file. Their indices follow those of `ids`.
        links: For each file that a model uses as its item graph, the items x items matrix of weights.
    """

    ids: list[str]
    attributes: dict[str, sparse.csr_array] = field(default_factory=dict)
    titles: list[str] | None = None
    test_only: list[str] = field(default_factory=list)
    links: dict[str, sparse.csr_array] = field(default_factory=dict)
