"""Space-time regions that follow appearance and motion.

As in graph-based hierarchical segmentation (Xu, Xiong and Corso 2012), voxels are first joined into small regions,
and those are then merged with their neighbours level by level. Here the edges through time follow the optical flow.
"""

import numpy as np

from avsal.core.kernels import kernel

TOLERANCE = 40.0  # Felzenszwalb's k: how much more a small region may vary than it already does
MOST_FINE_REGIONS = 2400  # no region of the lowest level is smaller than the volume over this
NONE = -1  # in place of an index


def segment(features: np.ndarray, flow: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """uint8 (frames, height, width) labels of about `count` connected regions, numbered from 0.

    Args:
        features: float32 (frames, height, width, channels), in which distance means difference.
        flow: (frames - 1, 2, height, width), in cells from each frame to the next.
        weights: (frames, height, width); heavy voxels resist merging, and so get smaller regions.
        count: at most 256.
    """
    voxels = features.reshape(-1, features.shape[-1])
    first, second = _voxel_edges(weights.shape, flow)
    lengths = _edge_lengths(voxels, first, second)
    order = np.argsort(lengths, kind="stable")
    fine = _join_voxels(first[order], second[order], lengths[order], len(voxels), len(voxels) // MOST_FINE_REGIONS)

    mass = np.bincount(fine, weights.ravel())
    means = np.column_stack([np.bincount(fine, weights.ravel() * channel) for channel in voxels.T]) / mass[:, None]
    touching = np.zeros((len(mass), len(mass)), bool)
    touching[fine[first], fine[second]] = True
    one, other = np.nonzero(np.triu(touching | touching.T, 1))
    survivors = _merge_regions(means, mass, one.copy(), other.copy(), count)
    labels = np.unique(survivors, return_inverse=True)[1].astype(np.uint8)
    return labels[fine].reshape(weights.shape)


def _voxel_edges(shape: tuple[int, ...], flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of both ends of each edge: to the right, downwards, and along the flow to the next frame."""
    frames, height, width = shape
    index = np.arange(frames * height * width, dtype=np.int32).reshape(shape)
    rows = np.rint(np.arange(height)[:, None] + flow[:, 1]).clip(0, height - 1).astype(np.int32)
    columns = np.rint(np.arange(width) + flow[:, 0]).clip(0, width - 1).astype(np.int32)
    along_flow = index[1:, :1, :1] + rows * width + columns
    starts = (index[:, :, :-1], index[:, :-1], index[:-1])
    ends = (index[:, :, 1:], index[:, 1:], along_flow)
    return np.concatenate(starts, axis=None), np.concatenate(ends, axis=None)


@kernel(fastmath=True)
def _edge_lengths(voxels: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """As bytes, for which NumPy's stable sort is a radix sort."""
    lengths = np.empty(len(first), np.uint8)
    for edge in range(len(first)):
        lengths[edge] = min(_squared_distance(voxels, first[edge], second[edge]) ** 0.5, 255)
    return lengths


@kernel(inline=True)
def _squared_distance(points: np.ndarray, one: int, other: int) -> float:
    total = 0.0
    for channel in range(points.shape[1]):
        total += (points[one, channel] - points[other, channel]) ** 2
    return total


@kernel(inline=True)
def _root(parents: np.ndarray, node: int) -> int:
    """Union-find's search, which halves the path as it goes."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel()
def _join_voxels(first: np.ndarray, second: np.ndarray, lengths: np.ndarray, size: int, smallest: int) -> np.ndarray:
    """Each voxel's label, by Felzenszwalb and Huttenlocher's rule over edges sorted by length.

    A second pass absorbs each region of under `smallest` voxels into its most similar neighbour.
    """
    parents, sizes = np.arange(size).astype(np.int32), np.ones(size, np.int32)
    longest_allowed = np.full(size, TOLERANCE, np.float32)
    for absorbing in (False, True):
        for edge in range(len(first)):
            kept, gone = _root(parents, first[edge]), _root(parents, second[edge])
            if kept == gone:
                continue
            if absorbing:
                joins = min(sizes[kept], sizes[gone]) < smallest
            else:
                joins = lengths[edge] <= min(longest_allowed[kept], longest_allowed[gone])
            if joins:
                if sizes[kept] < sizes[gone]:
                    kept, gone = gone, kept
                parents[gone] = kept
                sizes[kept] += sizes[gone]
                longest_allowed[kept] = lengths[edge] + TOLERANCE / sizes[kept]

    labels, found = np.full(size, NONE, np.int32), 0
    for voxel in range(size):
        root = _root(parents, voxel)
        if labels[root] == NONE:
            labels[root] = found
            found += 1
        labels[voxel] = labels[root]
    return labels


@kernel()
def _merge_regions(means: np.ndarray, mass: np.ndarray, one: np.ndarray, other: np.ndarray, count: int) -> np.ndarray:
    """Ward's linkage between touching regions, until `count` remain. Returns each region's survivor.

    `one` and `other` are the ends of the edges between regions. Each round brings up to date the edges that the last
    merge touched, and merges along the cheapest.
    """
    parents, costs, edges = np.arange(len(mass)), np.zeros(len(one)), len(one)
    kept = gone = NONE
    for _ in range(len(mass) - count):
        cheapest, edge = NONE, 0
        while edge < edges:
            a, b = one[edge], other[edge]
            is_stale = kept == NONE or a == kept or b == kept or a == gone or b == gone
            if is_stale:
                a = kept if a == gone else a
                b = kept if b == gone else b
                if a == b:  # now inside one region, so the last edge takes its place
                    edges -= 1
                    one[edge], other[edge], costs[edge] = one[edges], other[edges], costs[edges]
                    continue
                one[edge], other[edge] = a, b
                costs[edge] = _squared_distance(means, a, b) * mass[a] * mass[b] / (mass[a] + mass[b])
            if cheapest == NONE or costs[edge] < costs[cheapest]:
                cheapest = edge
            edge += 1
        if cheapest == NONE:
            break
        kept, gone = one[cheapest], other[cheapest]
        share = mass[gone] / (mass[kept] + mass[gone])
        for channel in range(means.shape[1]):
            means[kept, channel] += share * (means[gone, channel] - means[kept, channel])
        mass[kept] += mass[gone]
        parents[gone] = kept
    for region in range(len(mass)):
        parents[region] = _root(parents, region)
    return parents


def region_means(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(regions, frames) means, from labels and values that are both (frames, height, width).

    Where a region is absent it gets its mean over the clip, which adds no variance.
    """
    regions = int(labels.max()) + 1
    frames = list(zip(labels.reshape(len(labels), -1), values.reshape(len(labels), -1), strict=True))
    sums = np.column_stack([np.bincount(cells, weights, regions) for cells, weights in frames])
    sizes = np.column_stack([np.bincount(cells, minlength=regions) for cells, _ in frames])
    present = sizes > 0
    means = sums / np.maximum(sizes, 1)
    clip_means = means.sum(1, keepdims=True) / np.maximum(present.sum(1, keepdims=True), 1)
    return np.where(present, means, clip_means)
