"""`fold_changes`, for a screen and a wild type in any form."""

from typing import Any

from ..core.expression import Expression
from .changes import over_wild_type
from .inputs import as_expression
from .objects import needs_reading
from .reading import read


def fold_changes(
    perturbed: Any,
    wild_type: Any,
    *,
    replicates: int = 1,
    snr: float | None = None,
    seed: int = 0,
) -> Expression:
    """log2 of each perturbed sample over the wild type, keeping design and `obs`.

    Args:
        perturbed: Levels on a linear scale. A square table with no design is taken
            to knock down gene i in row i.
        wild_type: One or more unperturbed samples, which are averaged.
        replicates: For benchmarks: the number of copies of each experiment.
        snr: For benchmarks: add Gaussian noise at this signal-to-noise ratio, as
            Secilmis et al. 2022 did. The signal is the smallest singular value.
        seed: Fixes the noise.
    """
    reference = read(wild_type) if needs_reading(wild_type) else wild_type
    return over_wild_type(as_expression(perturbed), reference, replicates, snr, seed)
