"""Blend from a full matrix of distances between distinct rows, in dense arrays."""

import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path


def iterate_branches(strengths, weights):
    """Yield a mask for every branch of the approximate average-linkage hierarchy."""
    members, threshold = np.eye(len(weights)), np.inf
    while True:
        yield from members > 0
        sizes = members @ weights
        linkages = members @ strengths @ members.T / np.outer(sizes, sizes)
        np.fill_diagonal(linkages, 0)
        best = linkages.max(axis=1)
        if not best.any():
            return
        threshold = min(threshold / 2, np.median(best[best > 0]))
        merges = (linkages == best[:, None]) & (linkages >= threshold * (1 - 1e-9))
        count, parents = connected_components(merges, directed=False)
        members = np.eye(count)[parents].T @ members


def compute_hop_coordinates(strengths, radii):
    hops = shortest_path(strengths > 0, unweighted=True)
    coordinates = np.zeros((len(radii), 8))
    for component in np.unique(np.isfinite(hops), axis=0):
        nodes = sorted(np.flatnonzero(component), key=lambda i: (radii[i], i))
        nearest = np.full(len(nodes), np.inf)
        for axis in range(8):
            coordinates[nodes, axis] = hops[nodes[nearest.argmax()], nodes]
            nearest = np.minimum(nearest, coordinates[nodes, axis])
    return coordinates


class Graph:
    """Rows must be in canonical order, which breaks ties between equal radii."""

    def __init__(self, D, copies):
        self.n = n = len(D)
        k = min(22, max(n // 5, 3 if copies.sum() < 2 * n else 0))
        self.weights = weights = copies / copies.mean()
        lists = np.sort(D, axis=1)[:, 1 : k + 2]
        radii = lists[:, -1]
        growth = np.log(radii[:, None] / lists[:, :-1]).mean()
        self.dimension = dimension = np.clip(1 / growth, 1, 50)

        hubness = np.clip((dimension - 2) / 8, 0, 0.5)
        own = radii[:, None]
        bandwidths = np.minimum(own, own**hubness * radii ** (1 - hubness))
        kernel = np.maximum(1 - (D / bandwidths) ** 2, 0)
        kernel[kernel < 2e-6] = 0
        kernel = (kernel + kernel.T) / 2
        np.fill_diagonal(kernel, 1 - 1 / copies)
        degrees = kernel @ weights
        factors = weights * (degrees + 0.05 * degrees.mean()) ** -hubness
        self.strengths = kernel * np.outer(factors, factors)
        self.strengths *= n / self.strengths.sum()
        self.volumes = self.strengths.sum(axis=1)

        smoother = np.maximum(1 - (D / own) ** 2, 0)
        smoother /= smoother.sum(axis=1, keepdims=True)
        spacings = lists.mean(axis=1) / (smoother @ weights) ** (1 / dimension)
        self.log_spacings = smoother @ np.log(spacings)
        self.coordinates = compute_hop_coordinates(self.strengths, radii)
        exponents = dimension * np.arange(1, k + 1)
        self.jumps = exponents * np.log(lists[:, :-1] / lists[:, 1:])

    def compute_scale(self, group):
        volume, coordinates = self.volumes[group].sum(), self.coordinates[group]
        centre = self.volumes[group] @ coordinates / max(volume, 1e-12)
        scatter = self.volumes[group] @ ((coordinates - centre) ** 2).sum(axis=1)
        changes = ((coordinates[:, None] - self.coordinates) ** 2).sum(axis=2)
        total_change = (self.strengths[group] * changes).sum()
        width = np.sqrt(max(scatter / (total_change + 1e-6), 1))
        expected = (volume + 0.05 * self.weights[group].sum()) * (1 - volume / self.n)
        return width / max(expected, 1e-6)

    def compute_p_value(self, group):
        jumps = self.jumps[group]
        matches = jumps.argmin(axis=1) + 2 == group.sum()
        return np.exp(np.mean(jumps.min(axis=1) * matches))

    def compute_moments(self, group):
        values, weights = self.log_spacings[group], self.weights[group]
        mean = np.average(values, weights=weights)
        variance = np.average((values - mean) ** 2, weights=weights)
        return mean, variance + 1 / (group.sum() * self.dimension**2)

    def compute_adjusted_cut(self, labels, label):
        group = labels == label
        edges = self.strengths[group][:, ~group]
        if not edges.any():
            return 0.0
        mean, variance = self.compute_moments(group)
        ends = (self.log_spacings[group, None] + self.log_spacings[~group]) / 2
        depth = np.tanh(2 * (np.average(ends, weights=edges) - mean))
        cut = 0.0
        for other in set(labels) - {label}:
            other_mean, other_variance = self.compute_moments(labels == other)
            contrast = (mean - other_mean) ** 2 / (variance + other_variance)
            strength = self.strengths[group][:, labels == other].sum()
            cut += strength / (1 + (contrast / 6) ** 4)
        return cut * np.exp(-depth)


def apply_threshold(value, threshold):
    return 1 / (1 + (value / threshold) ** 4)


def compute_cohesion(graph, labels):
    missed = np.zeros(graph.n)
    for branch in iterate_branches(graph.strengths, graph.weights):
        if branch.all() or not graph.volumes[branch].any():
            continue
        cut = graph.strengths[branch][:, ~branch].sum()
        cut += 0.05 * graph.compute_p_value(branch)
        conductance = cut * graph.compute_scale(branch)
        isolation = apply_threshold(conductance, 0.015 * graph.dimension)
        for i in np.flatnonzero(branch & (isolation > 0.01)):
            group = labels == labels[i]
            inside = graph.volumes[group & branch].sum()
            if labels[i] < 0:
                error = inside / graph.volumes[branch].sum() - 0.5
            else:
                error = 1 - inside / graph.volumes[group].sum()
            missed[i] = max(missed[i], isolation * error)
    return 1 - np.sqrt(np.average(missed, weights=graph.weights))


def compute_terms(D, labels, copies):
    graph, names = Graph(D, copies), np.unique(labels)
    groups = [labels == name for name in names]
    is_cluster = names >= 0
    shares = np.array([graph.weights[group].sum() / graph.n for group in groups])
    scales = np.array(
        [graph.compute_scale(g) * graph.compute_p_value(g) for g in groups]
    )
    cuts = np.array([graph.compute_adjusted_cut(labels, name) for name in names])
    priors = 0.25 * scales
    priors = np.where(
        shares > 0.5, np.minimum(priors, priors[is_cluster].min()), priors
    )
    conductances = cuts * scales + priors

    separations = apply_threshold(conductances, 0.07 * graph.dimension)
    resolution = np.sum(shares * (1 - shares) * separations)
    shares, conductances = shares[is_cluster], conductances[is_cluster]
    k = len(shares)
    is_distant = apply_threshold(conductances, 0.015 * graph.dimension)
    count = k - np.sum(is_distant * apply_threshold(shares, 1 / (2 * k**2)))
    return {
        "isolation": np.sum(shares / (1 + conductances / 0.14)) / np.sqrt(shares.sum()),
        "resolution": resolution,
        "cohesion": compute_cohesion(graph, labels),
        "parsimony": (1 + count) ** -0.25,
    }
