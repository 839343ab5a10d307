"""GeneNetWeaver's steady states in NumPy and SciPy, all experiments as one system.

Experiments leave the system as they settle. Also the tests' independent check.
"""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.sparse import csr_array


def field_of(genes):
    """The rates of change of [mRNA or protein, gene, experiment], and of decay."""
    row = {gene.name: i for i, gene in enumerate(genes)}
    modules = [module for gene in genes for module in gene.modules]
    inputs = [x for module in modules for x in module.inputs]
    regulator = [row[x.regulator] for x in inputs]
    log_k, n = np.array([(np.log(x.k), x.n) for x in inputs]).T[..., None]
    owner = np.repeat(range(len(modules)), [len(m.inputs) for m in modules])
    activates = [j < len(m.activators) for m in modules for j in range(len(m.inputs))]
    every = csr_array((np.ones(len(inputs)), (owner, range(len(inputs)))))
    activators = csr_array(every * np.array(activates))
    joint = np.array([[m.complex] for m in modules])
    blocked = np.array([[bool(m.deactivators)] for m in modules])
    sizes = np.array([len(gene.modules) for gene in genes])
    groups = [np.flatnonzero(sizes == size) for size in set(sizes)]
    tables = [
        np.array([genes[i].levels for i in group]).T[..., None] for group in groups
    ]
    first = np.cumsum(sizes) - sizes
    most, decay, translation, protein_decay = np.array([g[1:5] for g in genes]).T[
        ..., None
    ]

    def field(state, factor, shift=None):
        x, y = state
        log_u = n * (np.log(y.clip(1e-300))[regulator] - log_k)
        active = np.exp(activators @ log_u)
        rest = np.exp(every @ np.where(joint[owner], log_u, np.log1p(np.exp(log_u))))
        on = active / np.where(joint, 1 + active + blocked * rest, rest)
        level = np.empty_like(x)
        for group, table in zip(groups, tables, strict=True):
            if shift is not None:
                table = (table + shift[group]).clip(0, 1)
            for q in range(sizes[group[0]]):
                table = table[::2] + (table[1::2] - table[::2]) * on[first[group] + q]
            level[group] = table[0]
        made = most * factor * level
        return np.stack([made - decay * x, translation * x - protein_decay * y])

    return field, np.stack([decay, protein_decay])


def settle(field, decay, state, factor):
    state, running = state.copy(), np.arange(state.shape[-1])
    for _ in range(400):
        z, f = state[..., running], factor[:, running]
        z = (
            solve_ivp(
                lambda _, flat, z=z, f=f: field(flat.reshape(z.shape), f).ravel(),
                (0, 250),
                z.ravel(),
                rtol=1e-5,
                atol=1e-7,
                first_step=10,
                max_step=2.5 / decay.max(),  # Longer steps wobble, and never settle.
            )
            .y[:, -1]
            .reshape(z.shape)
        )
        state[..., running] = z
        running = running[abs(field(z, f) / decay).max((0, 1)) > 1e-9]
        if not len(running):
            break
    return state


def steady_states(genes):
    """The mRNA of the wild type, each knockdown and each knockout."""
    field, decay = field_of(genes)
    n = len(genes)
    basal = np.array([[[gene.levels[0]] for gene in genes]] * 2)
    wild_type = settle(field, decay, basal, np.ones((n, 1)))
    factor = np.hstack([1 - np.eye(n) / 2, 1 - np.eye(n)])
    perturbed = settle(field, decay, wild_type.repeat(2 * n, -1), factor)
    return np.hstack([wild_type[0], perturbed[0]]).T


def time_courses(genes, shift, amplitude=0):
    """The mRNA at 0, 50, ..., 1000, with `shift` [gene, experiment] removed at 500."""
    field, decay = field_of(genes)
    basal = np.array([[[gene.levels[0]] for gene in genes]] * 2)
    z = settle(field, decay, basal, np.ones((len(genes), 1))).repeat(shift.shape[1], -1)
    if amplitude:  # Euler-Maruyama, which takes half the work of jaxgrn's steps.
        rng, h, path = np.random.default_rng(), 1 / decay.max() / 7, []
        for t in np.arange(-500, 1000, h):
            drift = field(z, 1, shift if 0 <= t < 500 else None)
            spread = amplitude * np.sqrt((drift + 2 * decay * z).clip(0) * h)
            z = (z + h * drift + spread * rng.normal(size=z.shape)).clip(0)
            path += [z[0]] * int(t >= 0 and t % 50 < h)
        return np.array(path)
    path = [z]
    for pushed in shift, None:
        path += list(
            solve_ivp(
                lambda _, flat, s=pushed: field(flat.reshape(z.shape), 1, s).ravel(),
                (0, 500),
                path[-1].ravel(),
                "DOP853",
                np.arange(1, 11) * 50,
                rtol=1e-8,
                atol=1e-10,
            ).y.T.reshape(-1, *z.shape)
        )
    return np.array(path)[:, 0]
