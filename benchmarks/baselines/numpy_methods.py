"""Each method that no other tool runs on nulls, in batched float32 NumPy.

Each takes the regulators as [source, sample] and the targets likewise. It returns the
targets as nulls reorder them, and a function from [null, target, sample] to weights as
[null, target, source]. Where one differs from jaxgrn's, it does less.
"""

import itertools
import math

import numpy as np
import scipy


def _times(y, matrix):
    """One large product, which beats a stack of small ones."""
    return (y.reshape(-1, y.shape[-1]) @ matrix).reshape(*y.shape[:-1], -1)


def _ranks(x):
    return x.argsort(1).argsort(1)


def _entropy(counts, axes):
    return -(counts * np.log(counts + np.float32(1e-9))).sum(axes)


def correlation(x, y):
    return y, lambda y: _times(y, x.T)


def ridge(x, y, penalty=0.01):
    """One inverse for all targets, from which each then drops its own column."""
    n, exact = len(x), x.astype(float)
    inverse = np.linalg.inv(exact @ exact.T + penalty * np.eye(n))
    solver = (exact.T @ inverse).astype(np.float32)
    shift = (inverse / np.diag(inverse)).T.astype(np.float32)

    def weigh(y):
        b = _times(y, solver)
        b[:, :n] -= shift * np.diagonal(b, 0, 1, 2)[..., None]
        return b

    return y, weigh


def least_squares(x, y):
    return ridge(x, y, 1e-9)


def consensus(x, y):
    """Of correlation and ridge."""
    members = correlation(x, y)[1], ridge(x, y)[1]

    def weigh(y):
        total = np.zeros((len(y), y.shape[1] * len(x)), np.float32)
        for member in members:
            order = np.abs(member(y)).reshape(len(y), -1).argsort()
            total[np.arange(len(y))[:, None], order] += np.arange(order.shape[1])
        return total.reshape(*y.shape[:2], -1)

    return y, weigh


def lasso(x, y, steps=12):
    """scikit-learn's exact path, on one Gram matrix, for as many steps as ours."""
    from sklearn.linear_model import lars_path_gram  # The others need not wait for it.

    gram = (x @ x.T).astype(float)

    def weigh(y):
        overlaps = _times(y, x.T).astype(float)
        entered = np.zeros_like(overlaps)
        for null, target in np.ndindex(y.shape[:2]):
            overlap = overlaps[null, target]
            overlap[target : target + 1] = 0
            levels, _, path = lars_path_gram(
                overlap, gram, n_samples=1, max_iter=steps, method="lasso"
            )
            entered[null, target] = ((path[:, 1:] != 0) * levels[:-1]).max(1, initial=0)
        return entered

    return y, weigh


def clr(x, y, bins=6):
    n, knots = x.shape[1], np.r_[0, 0, np.linspace(0, 1, bins - 1), 1, 1]
    basis = scipy.interpolate.BSpline.design_matrix((np.arange(n) + 0.5) / n, knots, 2)
    basis = basis.toarray().astype(np.float32).T
    left, apart = basis[:, _ranks(x)].reshape(-1, n), 2 * _entropy(basis.sum(1) / n, 0)
    others = 1 - np.eye(len(y), len(x), dtype=np.float32)

    def weigh(y):
        table = _times(basis.take(y, 1), left.T / n)
        mutual = apart - _entropy(table, 0).reshape(*y.shape[:2], bins, -1).sum(2)
        squares = 0
        for axis in 1, 2:
            share = others / others.sum(axis - 1, keepdims=True)
            gap = mutual - (share * mutual).sum(axis, keepdims=True)
            squares += gap.clip(0) ** 2 / (share * gap**2).sum(axis, keepdims=True)
        return np.sqrt(squares)

    return _ranks(y), weigh


def mider(x, y):
    """At the finest binning only, and with no threshold."""
    n = x.shape[1]
    bins = max(2, n // math.ceil(math.sqrt(2 * n)))
    x, y = (np.minimum(_ranks(-z) // (n // bins), bins - 1) for z in (x, y))
    term = -np.arange(n + 1, dtype=np.float32) * np.log(
        np.arange(n + 1).clip(1), dtype="f"
    )
    own = 1e9 * np.eye(len(y), len(x), dtype=np.float32)

    def joint(codes, size):
        """The entropy of each target's codes with each source, less a constant."""
        if size * bins > 4 * n:  # A mostly empty table is quicker counted.
            entropies = []
            start = np.arange(len(x))[:, None] * size * bins + x * size
            for row in codes.reshape(-1, n):
                counts = np.bincount((start + row).ravel(), None, len(x) * size * bins)
                entropies.append(term.take(counts).reshape(len(x), -1).sum(1))
            return np.reshape(entropies, (*codes.shape[:2], -1))
        hot = (codes == np.arange(size)[:, None, None, None]).astype(np.float32)
        table = _times(hot, left.T)
        return _entropy(table, 0).reshape(*codes.shape[:2], bins, -1).sum(2)

    left = (x == np.arange(bins)[:, None, None]).reshape(-1, n).astype(np.float32)
    alone = term[np.bincount(x[0])].sum()
    pairs = joint(x[None], bins)[0]

    def weigh(y):
        first = joint(y, bins) - alone + own
        leader = first.argmin(2)
        second = joint(y * bins + x[leader], bins**2) - pairs[leader] + own
        best = [z.min(2, keepdims=True) for z in (first, second)]
        gains = (first == best[0]) * (alone - best[0])
        return gains + (second == best[1]) * (best[0] - best[1])

    return y, weigh


def dbn(x, y, levels=3, shortlist=11):
    """Each single regulator, then all sets of up to three of the best."""
    n = x.shape[1] - 1
    x, y = ((_ranks(z) * levels // z.shape[1]).astype(np.int32) for z in (x, y))
    x, slots = x[:, :-1], min(shortlist, len(x))
    sets = [np.array([*itertools.combinations(range(slots), k)]) for k in (1, 2, 3)]
    member = np.vstack([np.eye(slots, dtype="f")[some].sum(1) for some in sets])

    def bde(parents, size, y):
        """[lane, set] from the parents' joint levels, as [lane, set, sample]."""
        cells, lanes = size * levels**2, math.prod(parents.shape[:2])
        start = np.arange(lanes).reshape(*parents.shape[:2], 1) * cells
        index = start + parents + y[:, None] * size
        counts = np.bincount(index.ravel(), None, lanes * cells).reshape(
            lanes, levels, -1
        )
        seen, given = (
            (
                scipy.special.gammaln(a + np.arange(n + 1)) - scipy.special.gammaln(a)
            ).astype("f")
            for a in (1 / cells, levels / cells)
        )
        score = seen.take(counts).sum((1, 2)) - given.take(counts.sum(1)).sum(1)
        return score.reshape(parents.shape[:2])

    def block(y):
        singles = bde(np.broadcast_to(x, (len(y), *x.shape)), levels, y)
        best = np.argpartition(-singles, slots - 1, 1)[:, :slots]
        chosen, scores = x[best], []
        for some in sets:
            codes = sum(chosen[:, s] * levels**i for i, s in enumerate(some.T))
            scores.append(bde(codes, levels ** some.shape[1], y))
        odds = np.hstack(scores)
        odds = np.exp(odds - odds.max(1, keepdims=True))
        found = np.zeros_like(singles)
        np.put_along_axis(found, best, odds @ member / odds.sum(1, keepdims=True), 1)
        return found

    def weigh(y):
        lanes = y.reshape(-1, y.shape[2])[:, 1:]
        parts = np.array_split(lanes, math.ceil(lanes.size / 2000))
        return np.vstack([block(part) for part in parts if len(part)]).reshape(
            *y.shape[:2], -1
        )

    return y * levels + np.roll(y, 1, 1), weigh


def spike_slab(x, y, n_effects=4, sweeps=4):
    """With no hub prior, no own past and no offsets."""
    level = (x - x.min(1, keepdims=True)) / np.ptp(x, 1, keepdims=True)
    curves = [1 / (1 + np.exp((at - level) * 10)) for at in (0.1, 0.2, 0.35, 0.6)]
    columns = np.vstack([x, *curves])
    columns -= columns.mean(1, keepdims=True)
    columns /= np.linalg.norm(columns, axis=1, keepdims=True)
    allowed = np.tile(1 - np.eye(len(y), len(x), dtype=np.float32), 5) / len(columns)

    def weigh(y):
        residual, fits = y.copy(), np.zeros((n_effects, *y.shape), np.float32)
        doubts, missed = np.zeros((n_effects, *y.shape[:2], 1), np.float32), 1
        for sweep, effect in np.ndindex(sweeps, n_effects):
            noise = ((residual**2).sum(2, keepdims=True) + doubts.sum(0)) / y.shape[2]
            residual += fits[effect]
            overlap, shrunk = _times(residual, columns.T), 1 / (1 + noise / 0.2)
            share = overlap * overlap
            share *= shrunk / noise / 2
            top = share.max(2, keepdims=True)
            share -= top
            np.exp(share.clip(-40, out=share), out=share)
            share *= allowed
            none = np.exp(-top.clip(max=40)) / np.sqrt(noise * shrunk / 0.2)
            total = share.sum(2, keepdims=True) + none
            mean = share * overlap
            fits[effect] = _times(mean, columns) * (shrunk / total)
            residual -= fits[effect]
            second = np.einsum("ntc,ntc->nt", mean, overlap)[..., None] * shrunk**2
            second = (second + (total - none) * noise * shrunk) / total
            doubts[effect] = (second - (fits[effect] ** 2).sum(2, keepdims=True)).clip(
                0
            )
            if sweep == sweeps - 1:
                missed *= 1 - share.reshape(*y.shape[:2], 5, -1).sum(2) / total
        return -np.log(missed.clip(1e-30))

    return y, weigh


def knockdown(design, y, fdr=0.05):
    """Responses, the accepted ones, and their direct parts; with a plain variance.

    `design` is [source, sample]. Like jaxgrn's, its nulls hold the regulators still.
    """
    design = design.astype(np.float32)
    dose, untouched = (design**2).sum(1), design == 0
    y = (y - np.median(y, 1, keepdims=True)).astype(np.float32)
    n_tests = len(y) * (len(y) - 1)
    cuts = -scipy.special.ndtri(fdr * np.arange(n_tests, 0, -1) / n_tests / 2).astype(
        np.float32
    )
    itself = np.eye(len(y), dtype=bool)

    def respond(y):
        mean = _times(y, design.T) / dose
        residuals = (y - _times(mean, design)) * untouched
        variance = (residuals**2).mean(2, keepdims=True) / dose + 1e-4
        z = np.where(itself, 0, np.abs(mean) / np.sqrt(variance))
        ranked = np.sort(z.reshape(len(z), -1))[:, -n_tests:]
        cut = np.where(ranked > cuts, ranked, np.inf).min(1)
        return mean, variance, z, z >= cut[:, None, None]

    mean, variance, _, accepted = (part[0] for part in respond(y[None]))
    inverse, relayed = np.linalg.inv(mean * (accepted | itself)), variance * accepted

    def weigh(y):
        mean, variance, z, accepted = respond(y)
        direct = _times(mean * accepted, inverse)
        doubt = _times(direct**2, relayed) + variance * accepted
        gain = np.diag(inverse) * ~accepted
        doubt = _times(doubt, inverse**2) + gain**2 * variance
        return np.minimum(z, np.abs(direct + gain * mean) / np.sqrt(doubt))

    return y, weigh
