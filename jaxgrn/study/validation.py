"""The first paper's validation: stimulate each gene of a larger network in turn."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import xarray as xr
from jaxtyping import Array, Float, Int32

from .._xla.axes import pick
from .._xla.random import below, branch, sequence
from ..core.samples import Roles, varies
from ..core.settings import require_count
from ..engine import provenance
from ..engine.groups import Group, Groups, check_defined
from ..engine.kernels import Streams
from ..engine.progress import Progress
from ..engine.run import Gathered, run
from ..inference.problem import gene_ids
from ..methods.base import Method
from ..networks.model import Model
from ..networks.sbml import read_model
from ..nulls.base import Resampling
from .circuits import SCORES
from .factors import INTERVALS, Factors
from .sweeping import REDUCERS

_MOVES = 1e-5  # The least standard deviation of a gene that responds.
_FEWEST_GENES = 4
_DIMS = "method", "stimulated", "interval", "source", "target"


def validate(
    model: Model | str | os.PathLike,
    methods: Any = None,
    *,
    intervals: Any = tuple(INTERVALS),
    n_nulls: int = 100,
    seed: int = 0,
    progress: bool = True,
) -> xr.Dataset:
    """Score each method on the response to each stimulus (Muldoon et al. 2019, 3.7).

    A gene is stimulated if it has an activator and a target, and four or more genes
    respond, itself included. Only those are inferred on. A null takes each cell from
    any gene under any stimulus at the same time.

    Args:
        model: A `Model`, or the path of its SBML file.
        methods: As for `Study`; by default the paper's five.
        intervals: Any of `"full"`, `"first"` and `"second"`.
        n_nulls: For each method, stimulus and interval.
        seed: Fixes the result.
        progress: Whether to show the time remaining.

    Returns:
        `iw`, `nw`, `es`, `ers` and `p` over method, stimulated, interval, source and
        target, NaN for the genes that do not respond; and the signed `truth`.
    """
    study = Factors(methods=methods, intervals=intervals, n_nulls=n_nulls)
    require_count("seed", seed, 0)
    if isinstance(model, str | os.PathLike):
        model = read_model(model)
    if not isinstance(model, Model):
        raise TypeError(
            "`validate` takes a `jg.Model`, such as `jg.random_model(20)`, or the path "
            f"of its SBML file, not a {type(model).__name__}."
        )
    data: Any = model.time_courses("stimulus")
    courses = data.values.reshape(len(model.genes), -1, len(model.genes))
    responding = _responses(model, courses)
    shown = np.unique(np.concatenate(list(responding.values())))
    size = len(study.methods), len(responding), len(study.intervals), *[len(shown)] * 2
    scores = {name: np.full(size, np.nan, np.float32) for name in SCORES}
    alike = defaultdict(list)
    for case in _cases(model, courses, responding, study.intervals, seed):
        alike[case.course.values.shape].append(case)
    with Progress("Validation", int(np.prod(size[:3])), progress) as bar:
        for (m, method), group in itertools.product(
            enumerate(study.methods.values()), alike.values()
        ):
            found = _scores(method, [x.course for x in group], data.times[0], n_nulls)
            for (place, genes, _), matrices in zip(group, found, strict=True):
                cells = np.ix_(*[np.searchsorted(shown, genes)] * 2)
                for name, matrix in matrices.items():
                    scores[name][m, *place][cells] = matrix[: len(genes), : len(genes)]
                bar.advance(1)

    names = np.array(model.genes, object)
    levels = list(study.methods), names[list(responding)], study.intervals
    variables: dict = {name: (_DIMS, values) for name, values in scores.items()}
    return xr.Dataset(
        variables | {"truth": (_DIMS[3:], model.truth.values[np.ix_(shown, shown)])},
        dict(zip(_DIMS, (*levels, names[shown], names[shown]), strict=True)),
        {"model": model.name, "n_nulls": n_nulls, "seed": seed}
        | provenance.environment(),
    )


class Course(Group):
    """One time course, with genes masked to share shapes."""

    values: Float[Any, "time gene"]
    cells: Float[Any, "time cell"]

    def observed(self, datasets: Int32[Array, " n"]) -> Float[Array, "time gene n"]:
        return self.values[..., None].repeat(len(datasets), 2)

    def pool(self) -> Float[Array, "time cell"]:
        return self.cells


class _AtEachTime(Resampling):
    """Take each cell from any gene under any stimulus at the same time."""

    def draw(self, values: Any, roles: Roles, stream: Any, numbers: Array) -> Array:
        genes = branch(*stream, roles.ids)
        bits = sequence(branch(genes[:, None], numbers[None]), len(values))
        return pick(values.T[:, :, None, None], below(bits, values.shape[1]))


class _Case(NamedTuple):
    """One stimulus over one interval."""

    place: tuple[int, int]
    genes: np.ndarray
    course: Course


def _cases(
    model: Model,
    courses: np.ndarray,
    responding: dict[int, np.ndarray],
    intervals: list[str],
    seed: int,
) -> Iterator[_Case]:
    ids, (for_method, for_nulls) = gene_ids(model.genes), Streams.of(seed)
    # In order of name, so that no draw depends on the order of the model's genes.
    by_name = np.argsort(ids)
    pool = courses[by_name][..., by_name].swapaxes(0, 1).reshape(courses.shape[1], -1)
    for s, (stimulus, moved) in enumerate(responding.items()):
        genes, label = moved[np.argsort(ids[moved])], np.asarray(ids[stimulus])
        whole = np.pad(courses[stimulus][:, genes], [(0, 0), (0, _padding(len(genes)))])
        for i, interval in enumerate(intervals):
            rows = INTERVALS[interval]
            own = Streams(for_method, (for_nulls, label)), varies(whole[rows])
            course = Course(*own, np.ones(1, bool), whole[rows], pool[rows])
            yield _Case((s, i), genes, course)


def _padding(n_genes: int) -> int:
    """The absent genes to add, so that few sizes need compiling."""
    return -n_genes % max(8, 2 ** (n_genes.bit_length() - 2))


def _responses(model: Model, courses: np.ndarray) -> dict[int, np.ndarray]:
    """For each gene worth stimulating, the genes that respond."""
    signs = model.truth.values * ~np.eye(len(model.genes), dtype=bool)
    graph = nx.DiGraph(signs)
    responding = {}
    for gene in np.flatnonzero((signs > 0).any(0) & signs.any(1)).tolist():
        reached = np.array(sorted({gene, *nx.descendants(graph, gene)}))
        moved = reached[courses[gene][:, reached].std(0, ddof=1) >= _MOVES]
        if len(moved) >= _FEWEST_GENES:
            responding[gene] = moved
    if not responding:
        raise ValueError(
            f"No gene of {model} has an activator and moves {_FEWEST_GENES - 1} others "
            "when it is stimulated. Use a larger or deeper network."
        )
    return responding


def _scores(
    method: Method, courses: list[Course], times: np.ndarray, n_nulls: int
) -> Iterator[dict[str, np.ndarray]]:
    """The scores of courses of one shape, each as [source, target]."""
    n_times, n_genes = courses[0].values.shape
    data, found = Groups.of(method, times[:n_times], n_genes, n_nulls, None), Gathered()
    # In float32 throughout, so that the method is compiled only once.
    data = data._replace(double=False, scores=SCORES, groups=courses)
    run(method, _AtEachTime(), REDUCERS, found, data, [n_nulls])
    for scores in found:
        check_defined(method, scores, "in this validation")
        yield {name: x[0, 0] for name, x in scores.items()}
