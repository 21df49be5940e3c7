"""Gibbs sampling for the Bayesian FM, in the block form of Rendle's "Scaling factorization machines to
relational data".

All ratings of one user share that user's features, and likewise for items. So a feature's conditional needs
only a few sums for each user who has it, and a sample costs (rank + 1) passes over the ratings and features.

Each group of features has a normal prior for its linear weights and one for each factor. A prior's precision
λ is Gamma(½, ½) and its mean is normal around 0 with precision λ. The noise's precision is Gamma(½, ½).
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from recsweep.arrays import Floats, Ints, Mask
from recsweep.data.ratings import Side
from recsweep.data.splits import TrainingSet
from recsweep.models.base import Epoch, Run
from recsweep.models.bfm_kernel import draw_block
from recsweep.models.bfm_mean import PosteriorMean
from recsweep.models.fm import BayesianFactorisationMachine
from recsweep.models.products import compressed


def fit(model: BayesianFactorisationMachine, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    sampler = Sampler(model, data, np.random.default_rng(run.seed))
    mean = PosteriorMean(model.max_rank, data.counts, [block.described for block in sampler.blocks])
    for _ in range(model.burn_in):
        yield Epoch(sampler.draw(), None)
    for number in range(1, model.samples + 1):
        loss = sampler.draw()
        mean.add(*sampler.centred())
        yield Epoch(loss, mean.factors() if mean.is_full or number == model.samples else None)


class Block:
    """The features of the users, or of the items.

    Row 0 of `weights` is linear, and row f is factor f. `sums` is weights @ featuresᵀ, and `pairs` is each
    id's sum over pairs of its own features.
    """

    def __init__(self, groups: list[sparse.csr_array], rank: int, scale: float, random: np.random.Generator) -> None:
        features = sparse.hstack(groups, format="csr", dtype=np.float32)
        self.described: Mask = np.diff(features.indptr) > 1
        self.columns = compressed(features.T.tocsr())
        self.sizes = np.array([group.shape[1] for group in groups])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.weights = random.normal(0, scale, (rank + 1, features.shape[1]))
        self.sums = np.ascontiguousarray((features @ self.weights.T).T)
        self.pairs = ((self.sums[1:] ** 2).sum(0) - features.power(2) @ (self.weights[1:] ** 2).sum(0)) / 2
        self.means = np.zeros((rank + 1, len(groups)))
        self.precisions = np.ones_like(self.means)

    def draw_priors(self, random: np.random.Generator) -> None:
        gaps = self.weights - np.repeat(self.means, self.sizes, axis=1)
        spread = np.add.reduceat(gaps * gaps, self.starts, axis=1) + self.means**2
        self.precisions = random.gamma((self.sizes + 2) / 2, 2 / (spread + 1))
        centres = np.add.reduceat(self.weights, self.starts, axis=1) / (self.sizes + 1)
        self.means = random.normal(centres, (self.precisions * (self.sizes + 1)) ** -0.5)


class Sampler:
    def __init__(self, model: BayesianFactorisationMachine, data: TrainingSet, random: np.random.Generator) -> None:
        order = np.argsort(data.ratings.users, kind="stable")
        self.ratings, self.random = data.ratings[order], random
        self.blocks = [
            Block(groups, model.embed_dim, model.init_scale, random) for groups in feature_groups(model, data)
        ]
        self.bias, self.noise_precision = data.mean, 1.0
        self.errors = self.ratings.values - self._predictions()
        self._starts: Ints = np.concatenate([[0], np.cumsum(data.counts[0])])

    def draw(self) -> float:
        """Sample every parameter once, and return the mean squared training error."""
        count, squares = len(self.errors), float(np.einsum("r,r", self.errors, self.errors))
        self.noise_precision = self.random.gamma((count + 1) / 2, 2 / (squares + 1))
        shift = self.random.normal(self.errors.mean(), (self.noise_precision * count) ** -0.5)
        self.bias += shift
        self.errors -= shift
        for own, other in (self.blocks, self.blocks[::-1]):
            own.draw_priors(self.random)
            normals = self.random.standard_normal(own.weights.shape)
            priors = (own.starts, own.sizes, own.means, own.precisions, self.noise_precision)
            ratings = (self._starts, self.ratings.items, self.errors, own is self.blocks[0])
            draw_block(*ratings, own.columns, own.weights, own.sums, own.pairs, other.sums, *priors, normals)
        return squares / count

    def centred(self) -> tuple[float, list[Floats], list[Floats]]:
        """This sample's mean, biases and factors, shifted so that zeros stand for an id drawn from the prior."""
        users, items = (block.means[:, 0] for block in self.blocks)
        biases, factors = [], []
        for block, own, other in zip(self.blocks, (users, items), (items, users), strict=True):
            sums = block.sums - own[:, None]
            biases.append(sums[0] + block.pairs + other[1:] @ sums[1:])
            factors.append(sums[1:].T)
        return self.bias + users[0] + items[0] + users[1:] @ items[1:], biases, factors

    def _predictions(self) -> Floats:
        (users, items), u, i = self.blocks, self.ratings.users, self.ratings.items
        scores = self.bias + (users.sums[0] + users.pairs)[u] + (items.sums[0] + items.pairs)[i]
        for p, q in zip(users.sums[1:], items.sums[1:], strict=True):
            scores += p[u] * q[i]
        return scores


def feature_groups(model: BayesianFactorisationMachine, data: TrainingSet) -> list[list[sparse.csr_array]]:
    """For each side, a matrix for each group: the ids, the implicit features and each attribute.

    A user's implicit features are the items that they rated, weighted 1/sqrt(count), and an item's its raters.
    """
    rated = data.ratings.matrix(data.shape).sign()

    def groups(side: Side, members: sparse.csr_array, counts: Ints) -> list[sparse.csr_array]:
        implicit = [sparse.diags_array(np.maximum(counts, 1) ** -0.5) @ members] if model.implicit else []
        attributes = [field for field in side.attributes.values() if model.attributes and field.shape[1]]
        return [sparse.eye_array(len(side.ids)), *implicit, *attributes]

    return [groups(data.users, rated, data.counts[0]), groups(data.items, rated.T, data.counts[1])]
