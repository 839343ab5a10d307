"""Lists of regulators as they are published, and files of gene names."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxgrn as jg
from jaxgrn.data.inputs import as_expression, gene_indices
from jaxgrn.data.tables import read_gene_list

pytestmark = pytest.mark.filterwarnings("error")
GENES = ["TF", "SOX2", "KLF4", "MYB", "ACTB", "GAPDH"]
EDGES = [("SOX2", "ACTB"), ("SOX2", "GAPDH"), ("MYB", "KLF4")]


def found(names, genes=GENES, role="regulators"):
    data = jg.Expression(np.eye(2, len(genes)), genes)
    return [genes[column] for column in gene_indices(data, names, role)]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "list.txt").write_text(text)
        return tmp_path / "list.txt"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "MYB\nSOX2\nKLF4\n",
        "TF\nMYB\nSOX2\nKLF4\n",
        "HGNC symbol\nMYB\nSOX2\nKLF4\n",
        "Human TFs, curated\n\nMYB\nSOX2\nKLF4\n",
        '"x"\n"MYB"\n"SOX2"\n"KLF4"\n',
        '"","x"\n"1","MYB"\n"2","SOX2"\n"3","KLF4"\n',
        '"x"\n"1" "MYB"\n"2" "SOX2"\n"3" "KLF4"\n',
        ",0\n0,MYB\n1,SOX2\n2,KLF4\n",
        "MYB\t0.9\nSOX2\t0.8\nKLF4\t0.7\n",
        "ENSG00001\tMYB\nENSG00002\tSOX2\nENSG00003\tKLF4\n",
        "#id\tname\nENSG00001\tMYB\nENSG00002\tSOX2\nENSG00003\tKLF4\n",
        "Species\tSymbol\tEnsembl\tFamily\tEntrez_ID\nHomo_sapiens\tMYB\tENSG01\tMYB\t1\n"
        "Homo_sapiens\tSOX2\tENSG02\tHMG\t7\nHomo_sapiens\tKLF4\tENSG03\tzf-C2H2\t\n",
        "Table S1\n,Ensembl ID,HGNC symbol,DBD,Is TF?,Is C2H2?,Source\n"
        "1,ENSG01,MYB,Myb/SANT,Yes,No,a\n2,ENSG02,SOX2,HMG,Yes,No,b\n"
        "3,ENSG03,KLF4,C2H2 ZF,Yes,Yes,a\n",
        "human_gene,mouse_gene\nMYB,Myb\nSOX2,Sox2\nKLF4,Klf4\n",
    ],
)
def test_a_list_in_a_file(saved, text):
    assert found(saved(text)) == found(str(saved(text))) == ["MYB", "SOX2", "KLF4"]


def test_a_table_gives_the_column_that_names_the_genes():
    table = pd.DataFrame({"id": ["ENSG01", "ENSG02"], "symbol": ["MYB", "SOX2"]})
    table = table.assign(family=["MYB", None], entrez=[4602, 6657.0])
    assert found(table) == found(table.set_index("symbol")) == ["MYB", "SOX2"]
    assert found(table, ["ENSG02.7", "ENSG01.1"]) == ["ENSG01.1", "ENSG02.7"]
    assert found(table, ["6657", "4602"]) == ["4602", "6657"]


def test_names_that_the_data_lacks_are_counted_and_named():
    with pytest.warns(UserWarning, match=r"2 of 3 .*'SOXX2' \(did you mean 'SOX2'"):
        assert found(["MYB", "SOXX2", "KLF4"], role="targets") == ["MYB", "KLF4"]
    with pytest.raises(ValueError, match="Unknown: 'SOXX2'"):
        found(["MYB", "SOXX2", "KLF4"], role="genes")
    factors = [f"ZNF{n}" for n in range(1800)]
    with pytest.warns(UserWarning, match="8 of 1,800 .* other 1,792"):
        assert found(factors, [*map(str, range(291)), *factors[:8]]) == factors[:8]
    with pytest.raises(ValueError, match=r"8 of 1,800 .*species"):
        found(factors, [*map(str, range(5000)), *factors[:8]])
    with pytest.raises(ValueError, match="No file has that name"):
        found("tfs.txt")
    with pytest.raises(FileNotFoundError):
        found(Path("tfs.txt"))


def test_regulators_show_which_labels_are_genes(saved, tmp_path):
    rows, columns = ["ab", "cd", "ef"], ["gh", "ij", "kl"]
    table = pd.DataFrame(np.arange(9).reshape(3, 3) + 0.5, rows, columns)
    table.to_csv(file := tmp_path / "table.csv")
    for data in table, file:
        with pytest.warns(UserWarning, match="genes in rows"):
            turned = as_expression(data, saved("TFs\nab\ncd\nef\nzz\n"))
        assert turned.genes == tuple(rows)
        assert as_expression(data, ["gh", "ij"]).genes == tuple(columns)


def test_only_ensembl_versions_are_ignored():
    genes = ["ENSG01.4", "ENSMUSG02", "ENSG01.4_PAR_Y", "AL627309.1"]
    with pytest.warns(UserWarning, match=r"other 1: 'AL627309\.2'"):
        assert found(["ENSG01", "ENSMUSG02.9", "AL627309.2"], genes) == genes[:2]


def test_letter_case_counts_unless_the_whole_list_is_in_another():
    with pytest.warns(UserWarning, match="2 `regulators` in another letter case"):
        assert found(["Sox2", "Myb"]) == ["SOX2", "MYB"]
    with pytest.warns(UserWarning, match=r"'dl' \(did you mean 'Dl'"):
        assert found(["dl", "twi"], ["Dl", "twi"]) == ["twi"]
    with pytest.raises(ValueError, match="0 of 1"):
        found(["DL"], ["Dl", "dl"])


@pytest.mark.parametrize(
    "edges",
    [
        EDGES,
        EDGES[:1],
        np.array(EDGES),
        dict(EDGES),
        nx.DiGraph(EDGES),
        np.eye(6),
        pd.DataFrame(EDGES),
        pd.DataFrame(EDGES, columns=["source", "target"]).assign(weight=1.0),
        pd.DataFrame(np.eye(6), GENES, GENES),
        "SOX2\tACTB\nSOX2\tGAPDH\nMYB\tKLF4\n",
        "SOX2 ACTB 1\nSOX2 GAPDH 1\nMYB KLF4 1\n",
        "SOX2\tactivates\tACTB\nMYB\trepresses\tKLF4\n",
        "regulator,gene_id\n" + "".join(f"r{n},{g}\n" for n in range(4) for g in GENES),
        "Gene1,Gene2,Type\nSOX2,X1,+\nMYB,X2,-\n",
        "SOX2\tX1\nX1\tX2\nSOX2\tX3\nX3\tX4\n",
        pd.DataFrame(np.eye(6), GENES, GENES).to_csv(),
    ],
)
def test_edges_are_refused(saved, edges):
    with pytest.raises(ValueError, match=r"no prior network is used.*its sources"):
        found(saved(edges) if isinstance(edges, str) else edges)


@pytest.mark.parametrize(
    "text",
    [
        "ensembl,symbol\nENSG00001,TBCE\nENSG00002,TBCE\nENSG00003,\n",
        "gene_name\tgene_id\nTBCE\tENSG00001\nTBCE\tENSG00002\nNA\tENSG00003\n",
        "ENSG00001\tTBCE\tGene Expression\nENSG00002\tTBCE\tGene Expression\n"
        "ENSG00003\tENSG00003\tGene Expression\n",
    ],
)
def test_a_table_of_genes_gives_its_symbols(saved, text):
    assert read_gene_list(saved(text)) == ["TBCE", "TBCE", "ENSG00003"]


@pytest.mark.parametrize(
    "names", [["Gene 1", "Gene 2"], ["gene_A", "gene_B"], ["x", "y"], ["V1", "V2"]]
)
def test_a_first_name_is_not_taken_for_a_heading(saved, names):
    assert read_gene_list(saved("\n".join(names))) == names


@pytest.mark.parametrize("regulators", [None, [0, 1], range(2)])
def test_a_file_is_read_with_no_names_to_go_by(tmp_path, regulators):
    (path := tmp_path / "a.csv").write_text("sample,A,B\ns1,1,2\ns2,3,5\n")
    assert as_expression(path, regulators).genes == ("A", "B")
