"""Reading tables, and writing results and reports."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Row, timed

import jaxgrn as jg


def reading():
    with tempfile.TemporaryDirectory() as folder:
        for shape, name, peer in [
            ((2000, 2000), "table.csv", pd.read_csv),
            ((20_000, 2000), "table.csv", pd.read_csv),
            ((1000, 100), "table.xlsx", pd.read_excel),
        ]:
            path = Path(folder, name)
            values = np.random.default_rng().lognormal(size=shape).round(4)
            names = [f"G{i}" for i in range(shape[1])]
            if path.suffix == ".csv":
                np.savetxt(
                    path, values, "%.4f", ",", header=",".join(names), comments=""
                )
            else:
                pd.DataFrame(values, columns=names).to_excel(path, index=False)
            ours, theirs = (timed(lambda _, f=f, p=path: f(p)) for f in (jg.read, peer))
            job = "`read`, {:,} x {:,}, {}".format(*shape, path.suffix[1:])
            yield Row(job, ours, "pandas", theirs.warm)
        path = Path(folder, "model.xml")
        jg.write_model(jg.random_model(1000), path)
        yield Row("`read_model`, 1,000 genes", timed(lambda _: jg.read_model(path)))


def writing():
    with tempfile.TemporaryDirectory() as folder:
        for n_genes in 100, 500:
            values = np.random.default_rng().normal(size=(50, n_genes))
            result = jg.confidence(values, "correlation", n_nulls=100, progress=False)
            table, page = Path(folder, "edges.tsv"), Path(folder, "report.html")

            def pandas(_, result=result, table=table):
                columns = ["iw", "sign", "nw", "es", "ers", "p", "q", "selected"]
                edges = result[columns].to_dataframe().dropna().sort_values("q")
                edges.to_csv(table, sep="\t")

            ours = timed(lambda _, r=result, path=table: jg.write(r, path))
            yield Row(f"`write`, {n_genes} genes", ours, "pandas", timed(pandas).warm)
            ours = timed(lambda _, r=result, path=page: jg.report(r, path))
            yield Row(f"`report`, {n_genes} genes", ours)


GROUPS = {"reading": reading, "writing": writing}
