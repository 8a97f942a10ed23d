"""Running sums from which a statistic can be finished, however its rows arrived."""

from typing import NamedTuple

import numpy as np


class Totals(NamedTuple):
    """Weighted sums of 1, of some columns less a centre, and of products of pairs of those.

    Attributes:
        pairs: The two columns of each product, shaped (2, products).
        sums: A row for the data themselves, and then one for each replicate.
    """

    centre: np.ndarray
    pairs: np.ndarray
    sums: np.ndarray

    @property
    def weight(self) -> np.ndarray:
        return self.sums[:, :1]

    @property
    def first(self) -> np.ndarray:
        return self.sums[:, 1 : 1 + len(self.centre)]

    @property
    def second(self) -> np.ndarray:
        return self.sums[:, 1 + len(self.centre) :]

    @property
    def uncentred(self) -> np.ndarray:
        return self.first + self.weight * self.centre

    def terms(self, columns: np.ndarray) -> np.ndarray:
        """What each row adds to the sums. Both have the rows on axis 1."""
        z = columns - self.centre[:, None]
        return np.vstack([np.ones(z.shape[1]), z, z[self.pairs[0]] * z[self.pairs[1]]])

    def plus(self, other: "Totals") -> "Totals":
        """The sums of the rows of both, about this centre."""
        shift, (i, j) = other.centre - self.centre, self.pairs
        first = other.first + other.weight * shift
        second = other.second + shift[i] * first[:, j] + shift[j] * other.first[:, i]
        return self._replace(sums=self.sums + np.hstack([other.weight, first, second]))

    def of_columns(self, start: int, stop: int) -> "Totals":
        within = (self.pairs[0] >= start) & (self.pairs[0] < stop)
        sums = np.hstack([self.weight, self.first[:, start:stop], self.second[:, within]])
        return Totals(self.centre[start:stop], self.pairs[:, within] - start, sums)
