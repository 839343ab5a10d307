"""What is found about annotation, which comes in blocks at the edges of a table."""

from typing import NamedTuple

import numpy as np


class Findings(NamedTuple):
    """For each column, whether it is annotation, and whether that cannot be told."""

    sure: np.ndarray
    doubtful: np.ndarray


def beside(marked: np.ndarray) -> np.ndarray:
    """The places that have a marked neighbour."""
    return np.append(marked[1:], False) | np.append(False, marked[:-1])


def beyond(marked: np.ndarray, first: int, last: int) -> np.ndarray:
    """The places that a marked one cuts off from those from `first` to `last`."""
    places = np.arange(len(marked))
    before, after = places[marked & (places < first)], places[marked & (places > last)]
    return (places < before.max(initial=0)) | (places > after.min(initial=len(marked)))
