"""The models' definitions, written literally and slowly. The fast code is checked against these."""

import numpy as np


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
