"""Log-barrier FTRL with a doubling trick on the variation of its estimates."""

import numpy as np

from algorithms.bandits import variation
from algorithms.ftrl import leader
from algorithms.regularisers import Array, LogBarrier


class LogBarrierDoubling:
    """Starts at the rate 1/2. When an epoch's variation passes K ln T / eta^2, halves the rate and starts afresh."""

    def __init__(self, K: int, T: int) -> None:
        self.range = K * np.log(T)
        self.eta, self.total, self.spent = 1 / 2, np.zeros(K), 0.0
        self.p: Array = np.full(K, 1 / K)

    def distribution(self) -> Array:
        return self.p

    def update(self, estimate: Array) -> None:
        spent = self.spent + np.sum(variation(self.p, estimate, self.p @ estimate))
        restart = spent > self.range / self.eta**2
        self.eta = self.eta / 2 if restart else self.eta
        self.spent = 0.0 if restart else spent
        self.total = np.where(restart, 0, self.total + estimate)
        self.p = leader(LogBarrier(), self.total, self.eta)
