"""The models' definitions, written literally and slowly. The fast code is checked against these."""

import numpy as np
import pandas as pd
import pytrec_eval

TREC = {"ndcg": "ndcg_cut", "recall": "recall", "precision": "P", "hit_rate": "success", "map": "map_cut"}


def similarities(ratings):
    """As and Af, dense."""
    likes = (ratings > 3).astype(float)
    closeness = 1 / np.maximum(np.linalg.norm(ratings[:, None] - ratings[None], axis=2), 1)
    np.fill_diagonal(closeness, 0)
    results = likes.T @ likes, likes.T @ closeness @ likes
    for matrix in results:
        np.fill_diagonal(matrix, 0)
        matrix /= matrix.max() or 1
    return results


def dense(graph):
    matrix = np.zeros((len(graph.weights),) * 2)
    rows, places = np.nonzero(graph.neighbours >= 0)
    matrix[rows, graph.neighbours[rows, places]] = graph.weights[rows, places]
    return matrix


def sgd(model, data, first, start_weights, lr, epochs):
    """Every rule applied at every rating. Returns P, Q, the biases and A."""
    p, q = (rows[:, : model.k].astype(float) for rows in (first.p, first.q))
    user_bias, item_bias, weights = np.zeros(len(p)), np.zeros(len(q)), start_weights.copy()
    for _ in range(epochs):
        for u, i, rating in zip(data.ratings.users, data.ratings.items, data.ratings.values, strict=True):
            error = rating - p[u] @ q[i] - model.biases * (data.mean + user_bias[u] + item_bias[i])
            gaps = q[i] - q
            p[u], q[i] = (
                p[u] + lr * (error * q[i] - model.lambda1 * p[u]),
                q[i] + lr * (error * p[u] - model.lambda1 * q[i] - model.lambda2 * weights[i] @ gaps),
            )
            if model.biases:
                user_bias[u] += lr * (error - model.lambda1 * user_bias[u])
                item_bias[i] += lr * (error - model.lambda1 * item_bias[i])
            if model.lambda3 is not None:
                change = -model.lambda2 * (gaps**2).sum(1) - model.lambda3 * (weights[i] - start_weights[i])
                weights[i] = np.maximum(weights[i] + lr * change, 0) * (start_weights[i] > 0)
    return p, q, user_bias, item_bias, weights


def fm_scores(features, weights):
    """The sum over all pairs, for dense rows of features. Row 0 of `weights` is linear."""
    pairs = np.triu(weights[1:].T @ weights[1:], 1)
    return features @ weights[0] + np.einsum("ri,ij,rj->r", features, pairs, features)


def gibbs(features, targets, weights, columns, means, precisions, noise_precision, normals):
    """One draw of the weights in `columns`, each from its conditional, with slopes found by evaluating the model."""
    for f in range(len(weights)):
        for n, column in enumerate(columns):
            weights[f, column] = 0
            rest = fm_scores(features, weights)
            weights[f, column] = 1
            slope = fm_scores(features, weights) - rest
            precision = noise_precision * slope @ slope + precisions[f, n]
            mean = (noise_precision * slope @ (targets - rest) + precisions[f, n] * means[f, n]) / precision
            weights[f, column] = mean + normals[f, n] / np.sqrt(precision)


def ials_systems(weights, fixed, penalty, unseen_weight):
    """Each row's A and b, given the other side."""
    ridges = penalty * ((weights > 0).sum(1) + unseen_weight * weights.any(0).sum())
    return [
        ((fixed.T * (row + unseen_weight)) @ fixed + ridge * np.eye(fixed.shape[1]), row @ fixed)
        for row, ridge in zip(weights, ridges, strict=True)
    ]


def conjugate_gradients(system, target, x, steps):
    residual = direction = target - system @ x
    for _ in range(steps if residual.any() else 0):
        step = residual @ residual / (direction @ system @ direction)
        x = x + step * direction
        left = residual - step * system @ direction
        direction = left + left @ left / (residual @ residual) * direction
        residual = left
    return x


def ials_half_epoch(weights, rows, fixed, penalty, unseen_weight):
    systems = ials_systems(weights, fixed, penalty, unseen_weight)
    return np.array([conjugate_gradients(*system, x, 3) for system, x in zip(systems, rows, strict=True)])


def ials_objective(weights, p, q, penalty, unseen_weight):
    scores = p @ q.T
    total = (weights * (scores - 1) ** 2).sum() + unseen_weight * (scores**2).sum()
    for entries, rows in ((weights > 0, p), (weights.T > 0, q)):
        total += penalty * (entries.sum(1) + unseen_weight * entries.any(0).sum()) @ (rows**2).sum(1)
    return total


def ease_weights(weights, penalty):
    """Each item's own ridge regression on the others."""
    items = weights.shape[1]
    found = np.zeros((items, items))
    for item in range(items):
        others = np.arange(items) != item
        gram = weights[:, others].T @ weights[:, others] + penalty * np.eye(items - 1)
        found[others, item] = np.linalg.solve(gram, weights[:, others].T @ weights[:, item])
    return found


def spectral_weights(weights, beta, c2, c3, alpha, rank):
    users, items = (np.where(sums > 0, sums, 1) for sums in (weights.sum(1), weights.sum(0)))
    normalised = weights / np.sqrt(np.outer(users, items))
    g = normalised.T @ normalised
    v = np.linalg.svd(normalised)[2][:rank].T
    return np.diag(items**-beta) @ (g + c2 * g @ g + c3 * g @ g @ g + alpha * v @ v.T) @ np.diag(items**beta)


def by_trec_eval(lists, wanted, cutoff):
    """`lists` and `wanted` map each user to items."""
    truth = {str(user): dict.fromkeys(map(str, items), 1) for user, items in wanted.items()}
    run = {str(user): {str(item): -rank for rank, item in enumerate(lists[user])} for user in wanted}
    measures = {"recip_rank", *(f"{name}.{cutoff}" for name in TREC.values())}
    means = pd.DataFrame(pytrec_eval.RelevanceEvaluator(truth, measures).evaluate(run)).mean(axis=1)
    scores = {f"{ours}_at_{cutoff}": means[f"{theirs}_{cutoff}"] for ours, theirs in TREC.items()}
    return scores | {f"mrr_at_{cutoff}": means["recip_rank"], "list_users": len(wanted)}
