import numpy as np
import pytest
from scipy.optimize import linprog

from avsal.scoring.transport import transport_cost


@pytest.mark.parametrize("seed", range(30))
def test_the_cost_is_that_of_the_linear_programme(seed):
    rng = np.random.default_rng(seed)
    givers, takers = rng.integers(1, 25, 2)
    # Few distinct masses and costs make ties, on which the simplex method can cycle.
    draw = rng.random if seed % 2 else lambda size: rng.integers(1, 3, size).astype(float)
    supply, demand, costs = draw(givers), draw(takers), draw((givers, takers))
    supply, demand = supply / supply.sum(), demand / demand.sum()
    sums = np.vstack([np.kron(np.eye(givers), np.ones(takers)), np.kron(np.ones(givers), np.eye(takers))])
    best = linprog(costs.ravel(), A_eq=sums, b_eq=np.concatenate([supply, demand])).fun
    assert transport_cost(supply, demand, costs) == pytest.approx(best, abs=1e-7)
