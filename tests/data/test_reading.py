import gzip
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxgrn.data.inputs import as_expression
from jaxgrn.data.reading import read
from jaxgrn.data.tables import read_gene_list

CLEAN = "Sox2,NA,Klf4\n0.5,1.25,3\n-0.75,2e-3,4\n1.5,2.5,5\n"
GENES = ("Sox2", "NA", "Klf4")
VALUES = [[0.5, 1.25, 3], [-0.75, 0.002, 4], [1.5, 2.5, 5]]
HEADER, BODY = CLEAN.split("\n", 1)


def labelled(*labels):
    lines = zip(labels, CLEAN.splitlines(), strict=True)
    return "".join(f"{label}{line}\n" for label, line in lines)


SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "padded": CLEAN.replace(",", " , "),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "empty columns": re.sub(r"(?m)^(.+?),(.+)$", r",\1,,\2,,", CLEAN),
    "title": "Experiment 1, run 2\nExported:,2024\n\n" + CLEAN,
    "padded title": "My experiment,,\n,,\n" + CLEAN,
    "savetxt": "# " + CLEAN.replace(",", " "),
    "sample labels": labelled("Sample,", "liver,", "lung,", "skin,"),
    "numeric sample labels": labelled("sample_id,", "11,", "17,", "12,"),
    "r header": labelled("", "s1,", "s2,", "s3,"),
    "r row numbers": labelled("", '"1",', '"2",', '"3",'),
    "pandas index": labelled(",", "0,", "1,", "2,"),
    "pandas index and labels": labelled(",cell,", "0,x,", "1,y,", "2,z,"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return save


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_read_like_the_clean_file(saved, form):
    data = read(saved(SAVED_FORMS[form]))
    assert (data.genes, data.times) == (GENES, None)
    assert_array_equal(data.values, VALUES)


@pytest.mark.parametrize("separator", [",", " , ", " "])
def test_a_wide_table_with_late_gaps(saved, separator):
    values = np.arange(50 * 300).reshape(50, 300) / 4
    rows = [[f"G{n}" for n in range(300)], *values.astype(str).tolist()]
    rows[-1][7] = "NA"
    text = "\n".join(map(separator.join, rows)) + "\n  \n\n"
    with pytest.warns(UserWarning, match="Dropped 1 gene.*'G7'"):
        data = read(saved(text), missing="drop_genes")
    assert_array_equal(data.values, np.delete(values, 7, axis=1))


def test_gzip_by_path(tmp_path):
    path = tmp_path / "table.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    assert_array_equal(as_expression(str(path)).values, VALUES)


@pytest.mark.parametrize("time", ['"Time"', "time", "TIME", "Time (min)"])
def test_dream_time_series(saved, time):
    text = (
        f'{time}\t"G1"\t"G2"\n\n0.0\t1\t2\n50.0\t3\t4\n\n0\t5\t6\n50\t7\t8\n99\t9\t0\n'
    )
    data = read(saved(text))
    assert data.genes == ("G1", "G2")
    assert [times.tolist() for times in data.times] == [[0, 50], [0, 50, 99]]
    assert data.values.ravel().tolist() == [1, 2, 3, 4, 5, 6, 7, 8, 9, 0]


@pytest.mark.parametrize(
    "header", ["gene,a,b\n", "Symbol,1,2\n", ",E37_5_927,E42_7_69\n", "S1,S2\n"]
)
def test_genes_in_rows_are_announced(saved, header):
    with pytest.warns(UserWarning, match="genes in rows"):
        data = read(saved(header + "Sox2,1,2\nNA,3,4\nKlf4,5,6\n"))
    assert data.genes == GENES
    assert data.values.tolist() == [[1, 3, 5], [2, 4, 6]]


@pytest.mark.parametrize("top", ["Time,0,2.5\n", "gene,a,b\ntime,0,2.5\n"])
def test_times_across_the_top(saved, top):
    data = read(saved(top + "Sox2,1,2\nKlf4,5,6\n"), genes_in="rows")
    assert data.genes == ("Sox2", "Klf4")
    assert data.times[0].tolist() == [0, 2.5]


def test_genes_in_settles_an_ambiguous_table(saved):
    path = saved(",a,b\nx,1,2\ny,3,4\n")
    with pytest.raises(ValueError, match="genes_in='rows' or genes_in='columns'"):
        read(path)
    assert read(path, genes_in="rows").genes == ("x", "y")
    assert read(path, genes_in="columns").genes == ("a", "b")


def test_numeric_gene_ids(saved):
    with pytest.warns(UserWarning, match="read as names"):
        data = read(saved("7157,0042,1956\n" + BODY))
    assert data.genes == ("7157", "0042", "1956")
    assert_array_equal(data.values, VALUES)
    assert read(saved("Time,7157,1956\n0,1,2\n1,3,4\n")).genes == ("7157", "1956")
    in_rows = saved("gene_id,a,b\n7157,1,2\n0042,3,4\n")
    assert read(in_rows, genes_in="rows").genes == ("7157", "0042")


def test_no_header(saved):
    assert_array_equal(read(saved(BODY)).values, VALUES)
    counts = saved("7,9\n1,2\n")
    with pytest.raises(ValueError, match="header=True"):
        read(counts)
    assert read(counts, header=True).genes == ("7", "9")
    assert read(counts, header=False).values.tolist() == [[7, 9], [1, 2]]


def test_a_comma_that_may_group_thousands(saved):
    path = saved("a\tb\n1,234\t5\n6\t7\n")
    with pytest.raises(ValueError, match=r"line 2 has '1,234'.*decimal=','"):
        read(path)
    assert read(path, decimal=",").values[0, 0] == 1.234


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no data"),
        (HEADER, "no data"),
        ("a,,c\n" + BODY, "Empty gene names"),
        ("a,b\n" + BODY, "no name for it"),
        ("Time,a\n0,1,2\n1,3,4\n", "2 names for 3 columns"),
        ("a,b\n1.5,2,3,4\n5,6,7,8\n", "no line names every column"),
        (CLEAN.replace("1.25", ""), "'NA' in sample 1"),
        (CLEAN.replace("2.5", "NA"), "'NA' in sample 3.*missing='drop_genes'"),
        (CLEAN + "NA,NA,NA\n", "'Sox2' in sample 4"),
        ("a,b\n<LOD,1\n<LOD,2\n0.5,3\n", "line 2 has '<LOD' under 'a'"),
        (CLEAN + "1,2\n", "'Klf4' in sample 4"),
        (CLEAN + "1,2,3\n" * 50 + "1,2,3,4\n", "rows are uneven"),
        ("a;b\n1,5;1.25\n2,5;3\n", "line 2 has '1.25'.*one decimal mark"),
        ("a;b\n15;1.200\n25;3\n", "line 2 has '1.200'.*decimal='.'"),
        ("gene,a,b\nx,1,2\ny,3,4\nTotal,4,6\n", "last row, 'Total'"),
        (CLEAN.encode("utf-16")[:-1], "not text"),
    ],
)
def test_bad_files_name_the_cause(saved, text, message):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        read(saved(text))


def test_gene_list(saved):
    text = '\ufeffGene\r\n# Factors\r\n"Sox2"\r\n\r\n NA \r\nKlf4,'
    assert read_gene_list(saved(text)) == list(GENES)
    with pytest.raises(ValueError, match="one gene per line"):
        read_gene_list(saved("Sox2,Klf4\n"))
    with pytest.raises(ValueError, match="no genes"):
        read_gene_list(saved("# None\n"))


def test_public_tables_match_numpy(data_dir):
    paths = [
        path
        for path in data_dir.glob("*/**/*.tsv")
        if not re.search("gold|constant", path.name, re.IGNORECASE)
        and not path.is_relative_to(data_dir / "real")  # Not plain tables of numbers.
    ]
    assert paths
    for path in paths:
        expected = np.loadtxt(path, skiprows=1, ndmin=2)
        data = read(path)
        if data.times is not None:
            assert_array_equal(np.concatenate(data.times), expected[:, 0])
            expected = expected[:, 1:]
        assert_allclose(
            data.values, expected, rtol=1e-14, atol=1e-15, err_msg=path.name
        )


def test_public_layouts(data_dir):
    dream = read(data_dir / "dream4_size100/insilico_size100_1_timeseries.tsv")
    assert dream.describe() == "100 genes, 10 series of 21 points"
    with pytest.warns(UserWarning, match="genes in rows"):
        beeline = read(data_dir / "beeline_gsd/ExpressionData.csv")
    assert beeline.describe() == "19 genes, 2,000 samples"
    assert len(read_gene_list(data_dir / "ecoli_stress/TF_from_gold.txt")) == 163
