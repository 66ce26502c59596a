"""Space-time regions that follow appearance and motion.

As in graph-based hierarchical segmentation (Xu, Xiong and Corso 2012), voxels are first joined into small regions,
and those are then merged with their neighbours level by level. Here the edges through time follow the optical flow.
"""

import numpy as np
from numba import njit

TOLERANCE = 40.0  # Felzenszwalb's c: how much more a small region may vary than it already does
MOST_FINE_REGIONS = 600  # at the lowest level; sets the smallest size


def segment(features: np.ndarray, flow: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Label voxels with about `count` connected regions, numbered from 0.

    Args:
        features: float32 (frames, height, width, channels), in which distance means difference.
        flow: (frames - 1, 2, height, width), in cells from each frame to the next.
        weights: (frames, height, width); heavy voxels resist merging, and so get smaller regions.
    """
    frames, height, width, channels = features.shape
    index = np.arange(frames * height * width, dtype=np.int32).reshape(frames, height, width)
    rows = np.rint(np.arange(height)[:, None] + flow[:, 1]).clip(0, height - 1).astype(np.int32)
    columns = np.rint(np.arange(width) + flow[:, 0]).clip(0, width - 1).astype(np.int32)
    first = np.concatenate([part.ravel() for part in (index[:, :, :-1], index[:, :-1], index[:-1])])
    ahead = index[1:, :1, :1] + rows * width + columns
    second = np.concatenate([part.ravel() for part in (index[:, :, 1:], index[:, 1:], ahead)])
    voxels = features.reshape(-1, channels)
    lengths = _edge_lengths(voxels, first, second)
    order = np.argsort(lengths, kind="stable")
    fine = _join_voxels(first[order], second[order], lengths[order], index.size, index.size // (4 * MOST_FINE_REGIONS))

    mass = np.bincount(fine, weights.ravel())
    means = np.column_stack([np.bincount(fine, weights.ravel() * channel) for channel in voxels.T]) / mass[:, None]
    touching = np.zeros((len(mass), len(mass)), bool)
    touching[fine[first], fine[second]] = True
    one, other = np.nonzero(np.triu(touching | touching.T, 1))
    merged = _merge_regions(means, mass, one.copy(), other.copy(), count)
    return np.unique(merged, return_inverse=True)[1].astype(np.uint8)[fine].reshape(index.shape)


@njit(cache=True, nogil=True, fastmath=True)
def _edge_lengths(voxels: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """As bytes, which NumPy sorts in linear time."""
    lengths = np.empty(len(first), np.uint8)
    for edge in range(len(first)):
        squared = 0.0
        for channel in range(voxels.shape[1]):
            squared += (voxels[first[edge], channel] - voxels[second[edge], channel]) ** 2
        lengths[edge] = min(squared**0.5, 255)
    return lengths


@njit(cache=True, nogil=True, inline="always")
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@njit(cache=True, nogil=True)
def _join_voxels(first: np.ndarray, second: np.ndarray, lengths: np.ndarray, size: int, smallest: int) -> np.ndarray:
    """Felzenszwalb and Huttenlocher's rule over sorted edges; a second pass absorbs what is too small."""
    parents, sizes = np.arange(size).astype(np.int32), np.ones(size, np.int32)
    limits = np.full(size, TOLERANCE, np.float32)
    for absorbing in range(2):
        for edge in range(len(first)):
            a, b = _root(parents, first[edge]), _root(parents, second[edge])
            if a != b and (
                min(sizes[a], sizes[b]) < smallest if absorbing else lengths[edge] <= min(limits[a], limits[b])
            ):
                if sizes[a] < sizes[b]:
                    a, b = b, a
                parents[b] = a
                sizes[a] += sizes[b]
                limits[a] = lengths[edge] + TOLERANCE / sizes[a]
    labels, found = np.full(size, -1, np.int32), 0
    for voxel in range(size):
        root = _root(parents, voxel)
        if labels[root] < 0:
            labels[root] = found
            found += 1
        labels[voxel] = labels[root]
    return labels


@njit(cache=True, nogil=True)
def _merge_regions(means: np.ndarray, mass: np.ndarray, one: np.ndarray, other: np.ndarray, count: int) -> np.ndarray:
    """Ward's linkage between touching regions, until `count` remain. Returns each region's survivor."""
    parents, costs, edges = np.arange(len(mass)), np.zeros(len(one)), len(one)
    kept = gone = -1
    for _ in range(len(mass) - count):
        best, edge = -1, 0
        while edge < edges:
            a, b = one[edge], other[edge]
            if kept < 0 or a == kept or b == kept or a == gone or b == gone:
                a, b = kept if a == gone else a, kept if b == gone else b
                if a == b:
                    edges -= 1
                    one[edge], other[edge], costs[edge] = one[edges], other[edges], costs[edges]
                    continue
                squared = 0.0
                for channel in range(means.shape[1]):
                    squared += (means[a, channel] - means[b, channel]) ** 2
                one[edge], other[edge], costs[edge] = a, b, squared * mass[a] * mass[b] / (mass[a] + mass[b])
            if best < 0 or costs[edge] < costs[best]:
                best = edge
            edge += 1
        if best < 0:
            break
        kept, gone = one[best], other[best]
        share = mass[gone] / (mass[kept] + mass[gone])
        for channel in range(means.shape[1]):
            means[kept, channel] += share * (means[gone, channel] - means[kept, channel])
        mass[kept] += mass[gone]
        parents[gone] = kept
    for region in range(len(mass)):
        parents[region] = _root(parents, region)
    return parents


def region_means(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(regions, frames) means. Where a region is absent it gets its mean over the clip, which adds no variance."""
    sums, sizes = np.zeros((2, int(labels.max()) + 1, len(labels)))
    _accumulate(labels.reshape(len(labels), -1), values.reshape(len(labels), -1), sums, sizes)
    means = sums / np.maximum(sizes, 1)
    usual = means.sum(1, keepdims=True) / np.maximum((sizes > 0).sum(1, keepdims=True), 1)
    return np.where(sizes > 0, means, usual)


@njit(cache=True, nogil=True)
def _accumulate(labels: np.ndarray, values: np.ndarray, sums: np.ndarray, sizes: np.ndarray) -> None:
    for cell in range(labels.shape[1]):
        for frame in range(labels.shape[0]):  # innermost, so that successive sums do not wait for each other
            sums[labels[frame, cell], frame] += values[frame, cell]
            sizes[labels[frame, cell], frame] += 1
