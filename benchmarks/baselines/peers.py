"""Other tools for data without times, each with its own default settings.

A tool that pins its own libraries runs in the Python that a variable names:
PORTIA_PYTHON or REGDIFFUSION_PYTHON.
"""

import os
import subprocess
import sys
import tempfile

import numpy as np

_SCRIPT = """
import time, numpy as np
values, regulators = np.load("given.npz").values()
{imports}
start = time.process_time()
{run}
np.savez("found.npz", np.abs(weights), time.process_time() - start)
"""
_TOOLS = {
    "GRNBoost2": (
        "import scenic_rs",
        """
genes = [str(i) for i in range(values.shape[1])]
found = scenic_rs.grnboost2(values, genes, [genes[i] for i in regulators])
weights = np.zeros((len(genes),) * 2, "f4")
weights[found.TF.astype(int), found.target.astype(int)] = found.importance
weights = weights[regulators]""",
    ),
    "PORTIA": (
        "import portia",
        """
data = portia.GeneExpressionDataset()
for number, sample in enumerate(values):
    data.add(portia.Experiment(number, sample))
weights = portia.run(data, tf_idx=regulators, verbose=False)[regulators]""",
    ),
    "RegDiffusion": (
        "import regdiffusion",
        """
trainer = regdiffusion.RegDiffusionTrainer(values, device="cpu", seed=0)
trainer.train()
weights = trainer.get_adj()[regulators].astype(float)""",
    ),
}


def python_of(tool):
    return os.environ.get(f"{tool.upper()}_PYTHON")


def available():
    return [tool for tool in _TOOLS if tool == "GRNBoost2" or python_of(tool)]


def fit(tool, values, regulators):
    """Weights as [regulator, gene], and the seconds that all cores spent on them."""
    imports, run = _TOOLS[tool]
    line = [python_of(tool) or sys.executable, "-c"]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/given.npz", values, regulators)
        script = _SCRIPT.format(imports=imports, run=run)
        subprocess.run([*line, script], check=True, cwd=folder, capture_output=True)
        weights, seconds = np.load(f"{folder}/found.npz").values()
    return weights, float(seconds)
