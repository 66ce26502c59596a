"""The least cost of moving one distribution onto another, by the network simplex method.

No library's solver will do. On real maps at 20 x 12 and 40 x 23 cells, SciPy's `linprog` takes 13 and 35 times the CPU
time of this one. OpenCV's `EMD` takes only 1 and 2 times, but it stops after 500 steps without a word, and on the
larger grid is then up to 3.6% off.
"""

import numpy as np

from avsal.core.kernels import kernel

_TOLERANCE = 1e-10  # a route that saves less than this is not worth a step
_BLOCK_ROUTES = 3000  # searched for each step; a longer search finds better steps
_ROOT = -1


def transport_cost(supply: np.ndarray, demand: np.ndarray, costs: np.ndarray) -> float:
    """From positive masses (givers,) and (takers,) with equal sums, and the cost (givers, takers) of a unit."""
    return float(_solve(supply.astype(float), demand.astype(float), np.ascontiguousarray(costs, float)))


@kernel()
def _solve(supply: np.ndarray, demand: np.ndarray, costs: np.ndarray) -> float:
    """Nodes are the givers and then the takers. The routes in use form a tree: each node has one to its parent."""
    givers, takers = costs.shape
    parent, flow = _first_tree(supply, demand)
    prices, visited = np.zeros(givers + takers), np.zeros(givers + takers, np.int64)
    path = np.empty(givers + takers, np.int64)
    first = searched = step = 0
    # Blocks of givers take turns to offer their best route, until a whole round has found none that saves anything.
    while searched < givers:
        if searched == 0:
            step += 2
            _set_prices(parent, costs, prices, visited, step, path)
        end = min(first + 1 + _BLOCK_ROUTES // takers, givers)
        giver, taker, saving = _best_route(costs, prices, first, end)
        if saving > _TOLERANCE:
            _pivot(parent, flow, givers, giver, givers + taker, visited, step + 1)
        searched = 0 if saving > _TOLERANCE else searched + end - first
        first = end % givers
    total = 0.0
    for node in range(len(parent)):
        if parent[node] != _ROOT:
            total += flow[node] * _route_cost(costs, node, parent[node])
    return total


@kernel()
def _best_route(costs: np.ndarray, prices: np.ndarray, first: int, end: int) -> tuple[int, int, float]:
    """The giver from `first` to `end` and the taker whose route costs least against their prices, and the saving."""
    taker_prices, best = prices[len(costs) :], (first, 0, 0.0)
    for giver in range(first, end):
        for taker in range(len(taker_prices)):
            saving = prices[giver] + taker_prices[taker] - costs[giver, taker]
            if saving > best[2]:
                best = giver, taker, saving
    return best


@kernel()
def _first_tree(supply: np.ndarray, demand: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The north-west corner rule: fill the takers in order, from the givers in order."""
    givers, takers = len(supply), len(demand)
    parent, flow = np.full(givers + takers, _ROOT), np.zeros(givers + takers)
    giver = taker = 0
    has, wants, newest = supply[0], demand[0], givers
    parent[newest] = 0
    while True:
        flow[newest] = moved = min(has, wants)
        has, wants = has - moved, wants - moved
        if giver + 1 < givers and (has <= wants or taker + 1 == takers):
            giver += 1
            has, newest = supply[giver], giver
            parent[newest] = givers + taker
        elif taker + 1 < takers:
            taker += 1
            wants, newest = demand[taker], givers + taker
            parent[newest] = giver
        else:
            return parent, flow


@kernel(inline=True)
def _route_cost(costs: np.ndarray, one: int, other: int) -> float:
    return costs[min(one, other), max(one, other) - len(costs)]


@kernel()
def _set_prices(
    parent: np.ndarray, costs: np.ndarray, prices: np.ndarray, visited: np.ndarray, mark: int, path: np.ndarray
) -> None:
    """So that the prices at the two ends of each route in use add up to its cost."""
    for start in range(len(parent)):
        node, length = start, 0
        while visited[node] != mark and parent[node] != _ROOT:
            path[length], node, length = node, parent[node], length + 1
        for index in range(length - 1, -1, -1):
            node = path[index]
            prices[node], visited[node] = _route_cost(costs, node, parent[node]) - prices[parent[node]], mark


@kernel()
def _pivot(
    parent: np.ndarray, flow: np.ndarray, givers: int, giver: int, taker: int, visited: np.ndarray, mark: int
) -> None:
    """Send as much as possible from `giver` to `taker` and back through the tree, and drop the route that runs dry."""
    node = giver
    while node != _ROOT:
        visited[node], node = mark, parent[node]
    apex = taker
    while visited[apex] != mark:
        apex = parent[apex]

    # On the way up from either end, the routes of nodes of that end's own kind lose flow.
    amount, dry, dry_end = np.inf, giver, giver
    for end in (giver, taker):
        node = end
        while node != apex:
            # Of equals, the last in the direction of the flow, which keeps the method from cycling.
            is_less = flow[node] < amount or (end == taker and flow[node] == amount)
            if (node < givers) == (end < givers) and is_less:
                amount, dry, dry_end = flow[node], node, end
            node = parent[node]
    for end in (giver, taker):
        node = end
        while node != apex:
            flow[node] += -amount if (node < givers) == (end < givers) else amount
            node = parent[node]

    # The branch under the dry route now hangs from the new one, so its way up is reversed.
    node, above, carried = dry_end, giver + taker - dry_end, amount
    while above != dry:
        next_node, next_carried = parent[node], flow[node]
        parent[node], flow[node] = above, carried
        node, above, carried = next_node, node, next_carried
