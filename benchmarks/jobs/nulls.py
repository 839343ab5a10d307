"""Every null scheme, under the cheapest method, where it weighs most."""

import numpy as np
from baselines import numpy_nulls
from measure import Row, timed

import jaxgrn as jg

from .methods import among

_TIMES, _GENES, _NULLS = 21, 30, 5000


def nulls():
    members = np.random.default_rng().normal(size=(36, 10 * _TIMES, _GENES))
    pool = np.ascontiguousarray(members.swapaxes(1, 2), np.float32)

    def pooled(x, lengths):
        cells = np.tile(x.reshape(-1, 1, _TIMES), len(lengths))
        return numpy_nulls.drawn_from(cells, x.shape)

    for name, null, n_series, scheme in [
        ("permute", "permute", 10, lambda x, _: numpy_nulls.permuted(x)),
        ("unperturbed", "unperturbed", 10, lambda x, _: numpy_nulls.permuted(x)),
        ("series", "series", 10, numpy_nulls.swapped_series),
        ("shift", "shift", 10, numpy_nulls.shifted),
        ("nudge", "nudge", 3, numpy_nulls.shifted),
        ("pooled", "pooled", 10, pooled),
        (
            "ensemble",
            jg.nulls.Ensemble(members),
            10,
            lambda x, _: numpy_nulls.drawn_from(pool, x.shape),
        ),
    ]:
        shape = n_series * _TIMES, _GENES

        def ours(rng, shape=shape, null=null):
            x = rng.normal(size=shape)
            data = jg.Expression(x.reshape(-1, _TIMES, _GENES), times=np.arange(_TIMES))
            if null == "unperturbed":
                data = jg.Expression(x, design=-np.tile(np.eye(_GENES), (7, 1)))
            jg.confidence(
                data, "correlation", n_nulls=_NULLS, null=null, progress=False
            )

        def theirs(rng, shape=shape, scheme=scheme, n_series=n_series):
            x = numpy_nulls.unit_rows(rng.normal(size=shape))
            draw = scheme(x, [_TIMES] * n_series)
            numpy_nulls.confidence(among, x, draw, _NULLS, symmetric=True)

        job = "{} null, {} x {}, {:,} nulls".format(name, *shape, _NULLS)
        yield Row(job, timed(ours), "batched NumPy", timed(theirs).warm)


GROUPS = {"nulls": nulls}
