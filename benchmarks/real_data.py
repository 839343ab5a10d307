"""Real data with known networks, and the scoring that their published figures use."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from measure import public_data

import jaxgrn as jg

DREAM5_EDGES = 100_000  # The challenge took no more.
FOLDERS = {
    "DREAM5 1": "dream5_net1",
    "DREAM5 3": "dream5_net3",
    "PRECISE": "ecoli_precise",
    "yeast": "yeast_stress",
    "hHEP": "beeline_hHEP",
    "mDC": "beeline_mDC",
    "mHSC-L": "beeline_mHSC-L",
    "pbmc": "pbmc",
}


class RealData(NamedTuple):
    folder: Path

    @classmethod
    def named(cls, name):
        return cls(*public_data(f"real/{FOLDERS[name]}"))

    def read(self):
        if (counts := self.folder / "counts.npz").exists():
            obs, genes = self.folder / "samples.csv", self.folder / "genes.csv.gz"
            return jg.read(counts, obs=obs, genes=genes)
        return jg.read(next(self.folder.glob("expression.*")))

    @property
    def regulators(self):
        return min(self.folder.glob("*.txt"))

    def for_peers(self):
        """The genes that jaxgrn weighs: names, values in logs, and regulators."""
        data = self.read()
        genes, values = pd.Index(data.genes), data.values
        if not isinstance(values, np.ndarray):
            counts = values.toarray()
            kept = (counts > 0).sum(0) >= 20
            values = np.log1p(1e4 * counts[:, kept] / counts.sum(1, keepdims=True))
            genes = genes[kept]
        listed = self.regulators.read_text().split()
        return genes, values, np.flatnonzero(genes.isin(listed))

    def references(self, like):
        """Each by name, as 1, 0 or NaN for unknown, with the labels of `like`."""

        def marked(path, **options):
            pairs = pd.read_csv(path, sep="\t", dtype=str, **options).to_numpy()
            ends = zip(like.indexes.values(), pairs.T, strict=False)
            places = np.array([labels.get_indexer(names) for labels, names in ends])
            found = xr.zeros_like(like, bool)
            found.values[tuple(places[:, (places >= 0).all(0)])] = True
            return found, pairs

        for path in sorted(self.folder.glob("reference*")):
            true, pairs = marked(path)
            if (listed := self.folder / "scored_pairs.tsv.gz").exists():
                scored = marked(listed, header=None)[0]
            else:
                scored = like.source.isin(list(set(pairs[:, 0])))
                scored = scored & like.target.isin(list(set(pairs.ravel())))
            scored &= like.source != like.target
            yield path.stem[len("reference_") :], true.where(scored)

    def scores(self, weights):
        """For each reference: average precision in DREAM5, and elsewhere its ratio."""
        weights = weights.where(weights.source != weights.target).fillna(0)
        if is_dream := "dream5" in self.folder.name:
            least = np.sort(weights.values, None)[-DREAM5_EDGES]
            weights = weights.where(weights >= least, 0)
        return {
            name: jg.evaluate(weights, truth)["aupr"]
            / (is_dream or float(truth.mean()))
            for name, truth in self.references(weights)
        }
