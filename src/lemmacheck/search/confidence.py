"""What samples say about an expectation."""

from dataclasses import dataclass

import numpy as np

from lemmacheck.core.primitives.record import Floats

_STAKES = 0.9 * 0.7 ** np.arange(24)
"""The shares of its capital that each gambler bets. Small ones suit many samples, and large ones a small variance."""
_UNSEEN = 3
"""Samples as far off as the whole spread, which a likely interval allows to have been missed for each deviation."""


@dataclass(frozen=True)
class Moments:
    """Of independent samples of an array, entry by entry."""

    count: int
    mean: Floats
    variance: Floats
    spread: Floats
    """The largest sample less the least."""

    @staticmethod
    def of(samples: Floats) -> "Moments":
        """The last axis counts the samples."""
        return Moments(samples.shape[-1], samples.mean(axis=-1), samples.var(axis=-1), np.ptp(samples, axis=-1))

    def bounded(self, lo: Floats, hi: Floats, risk: float) -> tuple[Floats, Floats]:
        """Bounds on the expectations of quantities in [lo, hi].

        Whatever the laws are, the chance that any bound fails is at most `risk`. That holds for all counts at once, so
        the sampling may stop whenever the bounds suffice.
        """
        bets = 2 * len(_STAKES) * max(self.mean.size, 1)
        rate = np.log(bets / risk) / self.count
        below, above = (self._reach(room, rate) for room in (self.mean - lo, hi - self.mean))
        return self.mean - below, self.mean + above

    def _reach(self, room: Floats, rate: float) -> Floats:
        """How far the expectation may lie from the mean, towards an end that is `room` away.

        Measure the samples Y from that end, and let m be their expectation. A gambler who multiplies their capital by
        1 + s (Y/m - 1) for each sample plays a fair game, so by Ville's inequality the capital passes exp(count * rate)
        with a chance of at most exp(-count * rate). The capital only grows as m falls. So if it passes that level for
        some m, then all smaller ones are ruled out too.

        For x >= -1, log(1 + s x) >= s x - c x**2 with c = -log(1 - s) - s (Fan, Grama and Liu, 2015). With
        d = mean(Y)/m - 1 and v = var(Y)/mean(Y)**2, the level is therefore passed where
        s d - c (d**2 + v (1 + d)**2) = rate. The smaller root of that quadratic is the best.
        """
        s = _STAKES.reshape(-1, *[1] * room.ndim)
        c = -np.log1p(-s) - s
        with np.errstate(all="ignore"):
            v = self.variance / room / room
            first, second, third = c * (1 + v), s - 2 * c * v, c * v + rate
            d = 2 * third / (second + np.sqrt(second * second - 4 * first * third))
            d = np.where(d > 0, d, np.inf).min(axis=0)
            return np.asarray(np.maximum(room, 0) / (1 + 1 / d))

    def likely(self, lo: Floats, hi: Floats, deviations: float) -> tuple[Floats, Floats]:
        """An interval from the central limit theorem, with some room for rare values. It proves nothing."""
        unseen = np.where(np.isfinite(hi - lo), hi - lo, np.maximum(np.abs(self.mean), 1))
        rare = _UNSEEN * np.where(self.spread > 0, self.spread, unseen) / self.count
        reach = deviations * (np.sqrt(self.variance / self.count) + rare)
        return np.maximum(self.mean - reach, lo), np.minimum(self.mean + reach, hi)
