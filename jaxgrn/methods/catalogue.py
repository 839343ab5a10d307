"""Methods by name, the automatic choice, and the first paper's panel."""

from ..core.samples import Shape
from .base import Method
from .clr import Clr
from .correlation import Correlation
from .dbn.method import Dbn
from .forest.dyngenie3 import DynGenie3
from .forest.genie3 import Genie3
from .knockdown.method import Knockdown
from .lasso.method import Lasso
from .mider import Mider
from .mixed.method import Mixed
from .names import NAMED
from .regression import LeastSquares, Ridge
from .spike_slab.method import SpikeSlab
from .tigress.method import Tigress
from .wrappers import Lagged, Reversed

NAMED |= {
    "correlation": Correlation,
    "spearman": lambda: Correlation("spearman"),
    "lagged_correlation": lambda: Lagged(Correlation()),
    "tigress": Tigress,
    "mider": Mider,
    "genie3": Genie3,
    "dyngenie3": DynGenie3,
    "dbn": Dbn,
    "clr": Clr,
    "spike_slab": SpikeSlab,
    "mixed": Mixed,
    "lasso": Lasso,
    "ridge": Ridge,
    "least_squares": LeastSquares,
    "knockdown": Knockdown,
    "reversed_genie3": lambda: Reversed(Genie3()),
    "corr": Correlation,
    "paper_tigress": lambda: Tigress(alpha=1.0),
    "paper_mider": lambda: Reversed(Mider(ties="first", min_bins=1)),
    "paper_genie3": lambda: Genie3(max_features="all", importance="full_sample"),
    "banjo": lambda: Dbn(output="best", max_parents=None),
}


def automatic(shape: Shape) -> Method:
    """The most accurate method for this kind of data, whatever their size."""
    if shape.screen and shape.screen.single:
        return Knockdown()
    return SpikeSlab() if shape.is_lagged else Mixed()


def paper_methods() -> dict[str, Method]:
    """The methods of Muldoon et al. 2019, set up as that paper ran them."""
    names = "corr", "paper_tigress", "paper_mider", "paper_genie3", "banjo"
    return {name.removeprefix("paper_"): NAMED[name]() for name in names}
