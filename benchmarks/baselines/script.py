"""What a user would run in place of `jaxgrn infer`: FILE METHOD NULLS OUTPUT."""

import sys

import numpy_methods
import numpy_nulls
import pandas as pd

path, method, n_nulls, output = sys.argv[1:]
x = numpy_nulls.unit_rows(pd.read_csv(path, sep="\t", index_col=0).to_numpy())
y, weigh = getattr(numpy_methods, method)(x, x)
result = numpy_nulls.confidence(weigh, y, numpy_nulls.permuted(y), int(n_nulls))
edges = result.to_dataframe().dropna().sort_values("p")
edges.to_csv(output, sep="\t", float_format="%.6g")
