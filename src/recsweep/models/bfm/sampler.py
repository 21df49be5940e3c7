"""Block Gibbs sampling for the Bayesian FM, after Rendle's "Scaling factorization machines to relational data".

All ratings of one user share that user's features, and likewise for items. So a feature's conditional needs
only a few sums for each user who has it, and a sample costs (rank + 1) passes over the ratings and features.

Each group of features has a normal prior for its linear weights and one for each factor. A prior's precision
λ is Gamma(½, ½) and its mean is normal around 0 with precision λ. The noise's precision is Gamma(½, ½).
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from recsweep.data import Entities, TrainingSet
from recsweep.kernels.products import Compressed, compressed
from recsweep.models.base import Epoch, Run
from recsweep.models.bfm.draws import Block, Priors, draw_block
from recsweep.models.bfm.mean import PosteriorMean, Sample
from recsweep.models.bfm.settings import BfmSettings
from recsweep.util.arrays import Floats, Mask


def fit(model: BfmSettings, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    """Yield an epoch for each sample. It has a scorer whenever the posterior mean is truncated, and at the end."""
    sampler = Sampler(model, data, np.random.default_rng(run.seed))
    mean = PosteriorMean(model.max_rank, data.counts, (sampler.users.described, sampler.items.described))
    for _ in range(model.burn_in):
        yield Epoch(sampler.draw(), None)
    for number in range(1, model.samples + 1):
        loss = sampler.draw()
        mean.add(sampler.centred())
        yield Epoch(loss, mean.factors() if mean.is_full or number == model.samples else None)


class _Features:
    """The block of weights of the users, or of the items, and their priors."""

    def __init__(
        self, model: BfmSettings, groups: list[sparse.csr_array], of_users: bool, random: np.random.Generator
    ) -> None:
        features = sparse.hstack(groups, format="csr", dtype=np.float32)
        self.described: Mask = np.diff(features.indptr) > 1
        weights = random.normal(0, model.init_scale, (model.embed_dim + 1, features.shape[1]))
        sums = np.ascontiguousarray((features @ weights.T).T)
        pairs = ((sums[1:] ** 2).sum(0) - features.power(2) @ (weights[1:] ** 2).sum(0)) / 2
        self.block = Block(of_users, compressed(features.T.tocsr()), weights, sums, pairs)
        sizes = np.array([group.shape[1] for group in groups])
        means = np.zeros((len(weights), len(groups)))
        self.priors = Priors(np.cumsum(sizes) - sizes, sizes, means, np.ones_like(means))

    @property
    def typical(self) -> Floats:
        """The prior mean of an id's weights."""
        return self.priors.means[:, 0]

    def draw_priors(self, random: np.random.Generator) -> None:
        starts, sizes, means, _ = self.priors
        gaps = self.block.weights - np.repeat(means, sizes, axis=1)
        spread = np.add.reduceat(gaps * gaps, starts, axis=1) + means**2
        precisions = random.gamma((sizes + 2) / 2, 2 / (spread + 1))
        centres = np.add.reduceat(self.block.weights, starts, axis=1) / (sizes + 1)
        means = random.normal(centres, (precisions * (sizes + 1)) ** -0.5)
        self.priors = Priors(starts, sizes, means, precisions)

    def centred(self, other: "_Features") -> tuple[Floats, Floats]:
        """Return each id's bias and factors, minus those of a typical id."""
        sums = self.block.sums - self.typical[:, None]
        return sums[0] + self.block.pairs + other.typical[1:] @ sums[1:], sums[1:].T


class Sampler:
    """The state of the Gibbs chain: the weights, their priors, the noise precision and the training errors."""

    def __init__(self, model: BfmSettings, data: TrainingSet, random: np.random.Generator) -> None:
        self.random = random
        self.ratings = data.ratings[np.argsort(data.ratings.users, kind="stable")]
        user_groups, item_groups = feature_groups(model, data)
        self.users = _Features(model, user_groups, of_users=True, random=random)
        self.items = _Features(model, item_groups, of_users=False, random=random)
        self.bias = data.mean
        self.noise_precision = 1.0
        starts = np.concatenate([[0], np.cumsum(data.counts.users)])
        self._errors = Compressed(starts, self.ratings.items, self.ratings.values - self._predictions())

    def draw(self) -> float:
        """Sample every parameter once, and return the mean squared training error."""
        errors = self._errors.values
        squares = float(np.einsum("r,r", errors, errors))
        self.noise_precision = self.random.gamma((len(errors) + 1) / 2, 2 / (squares + 1))
        shift = self.random.normal(errors.mean(), (self.noise_precision * len(errors)) ** -0.5)
        self.bias += shift
        errors -= shift
        self._draw_features(self.users, self.items)
        self._draw_features(self.items, self.users)
        return squares / len(errors)

    def centred(self) -> Sample:
        """Return the current sample, shifted so that zeros represent an id drawn from the prior."""
        user = self.users.typical
        item = self.items.typical
        mean = self.bias + user[0] + item[0] + user[1:] @ item[1:]
        user_bias, p = self.users.centred(self.items)
        item_bias, q = self.items.centred(self.users)
        return Sample(mean, user_bias, item_bias, p, q)

    def _draw_features(self, features: _Features, other: _Features) -> None:
        features.draw_priors(self.random)
        normals = self.random.standard_normal(features.block.weights.shape)
        draw_block(self._errors, features.block, other.block, features.priors, self.noise_precision, normals)

    def _predictions(self) -> Floats:
        users = self.users.block
        items = self.items.block
        u = self.ratings.users
        i = self.ratings.items
        scores = self.bias + (users.sums[0] + users.pairs)[u] + (items.sums[0] + items.pairs)[i]
        for p, q in zip(users.sums[1:], items.sums[1:], strict=True):
            scores += p[u] * q[i]
        return scores


def feature_groups(model: BfmSettings, data: TrainingSet) -> list[list[sparse.csr_array]]:
    """Build the users' and the items' feature matrices: for the ids, the implicit features and each attribute.

    A user's implicit features are the items that they rated, weighted by 1/sqrt(count). An item's are the users who
    rated it.
    """
    rated = data.ratings.matrix(data.shape).sign()

    def groups(entities: Entities, members: sparse.csr_array) -> list[sparse.csr_array]:
        counts = members.sum(axis=1, dtype=np.float64)
        implicit = [sparse.diags_array(np.maximum(counts, 1) ** -0.5) @ members] if model.implicit else []
        attributes = [field for field in entities.attributes.values() if model.attributes and field.shape[1]]
        return [sparse.eye_array(len(entities.ids)), *implicit, *attributes]

    return [groups(data.users, rated), groups(data.items, rated.T)]
