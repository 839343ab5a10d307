"""The 50-node validation of Muldoon et al. 2019, printed as Markdown.

    python benchmarks/validation.py [MODEL.xml ...]

By default it runs the yeast networks under $JAXGRN_DATA.
"""

import os
import sys
from pathlib import Path

import pandas as pd
import xarray as xr
from findings import judge_rules, markdown, measure_rules, number, verdict

import jaxgrn as jg


def contrasts(results):
    """How far the interval and the stimulus move the ERS of two-parent fan-in edges."""
    columns = {}
    for between in "interval", "stimulated":
        table = pd.concat(jg.analyses.fan_in_contrasts(r, between) for r in results)
        changes = table.groupby("method", sort=False).difference
        columns[f"{between}: pairs"] = changes.size()
        columns[f"{between}: mean size"] = changes.agg(lambda x: x.abs().mean())
    columns["unstimulated minus stimulated"] = changes.mean()
    return pd.DataFrame(columns)


def main(paths):
    paths = paths or sorted(
        Path(os.environ["JAXGRN_DATA"], "gnw/yeast50").glob("*.xml")
    )
    results = [jg.validate(path) for path in paths]
    joined = xr.concat(results, "stimulated", "all", join="outer")
    rules = pd.DataFrame(
        {
            name: measure_rules(joined.sel({"method": name}))
            for name in joined.method.values
        }
    ).T
    print(f"{len(results)} networks, {joined.stimulated.size} stimuli\n")
    table = contrasts(results)
    table["IW-NW correlation"] = xr.corr(
        joined.iw, joined.nw, joined.iw.dims[1:]
    ).to_series()
    for part in table, rules:
        print(markdown(part.map(number), "method"), end="\n\n")
    for rule, holds in judge_rules(rules).items():
        print(f"- {rule}: {verdict(holds)}")


if __name__ == "__main__":
    main(sys.argv[1:])
