"""Each format gives the same counts, names and labels, or says what is wrong."""

import bz2
import gzip
import io
import lzma
import shutil
import sys
import zipfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from test_fuzz import damaged, is_ours

import jaxgrn as jg
from jaxgrn.data import files, loom
from jaxgrn.data.edge_files import read_network
from jaxgrn.data.tables import read_gene_list

GENES, CELLS = ("Sox2", "NA", "Klf4"), ("AAAC-1", "AAAG-1", "AACT-1", "ACGT-1")
COUNTS = np.array([[0, 3, 1], [2, 0, 0], [0, 0, 7], [5, 4, 0]])
TABLE = pd.DataFrame(COUNTS, pd.Index(CELLS, name="cell"), GENES)
MATRIX = (
    "%%MatrixMarket matrix coordinate integer general\n%metadata_json: {}\n"
    "3 4 6\n2 1 3\n3 1 1\n1 2 2\n3 3 7\n1 4 5\n2 4 4\n"
)
IDS = [f"ENSG0000{n}" for n in range(3)]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content, encoding="utf-8"):
    data = content.encode(encoding)
    (file := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".zip":
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("export/", "")
            archive.writestr(f"export/{file.stem}", data)
            archive.writestr(f"__MACOSX/export/._{file.stem}", "\0")
    else:
        packer = {".gz": gzip, ".bz2": bz2, ".xz": lzma}.get(file.suffix)
        file.write_bytes(packer.compress(data) if packer else data)
    return file


def check(data, *, is_sparse):
    assert (data.genes, tuple(data.samples)) == (GENES, CELLS)
    assert scipy.sparse.issparse(data.values) == is_sparse
    assert_array_equal(data.to_frame(), COUNTS)


def tenx(prefix, ending="", features="features", kind="\tGene Expression"):
    lines = (f"{a}\t{b}{kind}\n" for a, b in zip(IDS, GENES, strict=True))
    save(f"{prefix}{features}.tsv{ending}", "".join(lines))
    save(f"{prefix}barcodes.tsv{ending}", "\n".join(CELLS))
    return save(f"{prefix}matrix.mtx{ending}", MATRIX)


def test_10x_folders():
    tenx("old/hg19/", features="genes", kind="")
    tenx("run/outs/filtered_feature_bc_matrix/", ".gz")
    save("run/outs/raw_feature_bc_matrix/matrix.mtx.gz", "")
    for path in "old/hg19", "old", "run", tenx("geo/GSM1_a_", ".gz"), "geo":
        check(jg.read(path), is_sparse=True)
    with pytest.warns(UserWarning, match="as the regulators are named"):
        assert jg.read("geo", regulators=IDS[:2]).genes == tuple(IDS)
    tenx("geo/GSM2_b_", ".gz")
    save("geo/GSM2_b_barcodes.tsv.gz", "w\nx\ny\nz\n")
    assert tuple(jg.read("geo/GSM2_b_matrix.mtx.gz").samples) == tuple("wxyz")
    with pytest.raises(ValueError, match=r"several matrices: 'GSM1_a_matrix.*Name one"):
        jg.read("geo")


def test_10x_lists_must_be_there_and_fit():
    with pytest.raises(ValueError, match=r"no matrix\.mtx"):
        jg.read(".")
    with pytest.raises(ValueError, match=r"needs a_features\.tsv beside it"):
        jg.read(save("a_matrix.mtx", MATRIX))
    tenx("a_")
    save("a_barcodes.tsv", "w\nx\n")
    with pytest.raises(ValueError, match=r"3 by 4.*a_barcodes\.tsv has 2"):
        jg.read(".")
    with pytest.raises(ValueError, match="only 'Peaks'"):
        jg.read(tenx("a_", kind="\tPeaks"))


def write_h5(file, group="matrix"):
    """Version 3 has an antibody too, and version 2 a group for each genome."""
    is_new = group == "matrix"
    counts = scipy.sparse.csc_array(np.c_[[9] * 4, COUNTS].T if is_new else COUNTS.T)
    members = {n: getattr(counts, n) for n in ("data", "indices", "indptr", "shape")}
    names = {"gene_names": GENES, "genes": IDS}
    if is_new:
        kinds = ["Antibody Capture", *["Gene Expression"] * 3]
        names = {
            "features/id": ["CD3", *IDS],
            "features/name": ["CD3", *GENES],
            "features/feature_type": kinds,
        }
    names["barcodes"] = CELLS
    with h5py.File(file, "a") as root:
        for name, x in (
            members | {n: np.array(x, "S") for n, x in names.items()}
        ).items():
            root[f"{group}/{name}"] = x


def test_10x_hdf5():
    write_h5("new.h5")
    with pytest.warns(UserWarning, match="not genes: 1 of 'Antibody Capture'"):
        check(jg.read("new.h5"), is_sparse=True)
    write_h5("old.h5", "hg19")
    check(jg.read("old.h5"), is_sparse=True)
    write_h5("old.h5", "mm10")
    with pytest.raises(ValueError, match="several genomes: 'hg19', 'mm10'"):
        jg.read("old.h5")


def write_loom(file):
    with h5py.File(file, "w") as root:
        root.create_dataset("matrix", data=COUNTS.T, chunks=(2, 2), dtype="f4")
        root["layers/spliced"] = 2 * COUNTS.T
        root["row_attrs/Accession"] = np.array(IDS, "S")
        root["row_attrs/Gene"] = np.array(GENES, "S")
        root["col_attrs/CellID"] = list(CELLS)
        root["col_attrs/Class"] = np.array(["&#946;", "B", "B", "B"], "S")
        root["col_attrs/Embedding"] = np.ones((4, 2))


def test_loom(monkeypatch):
    monkeypatch.setattr(loom, "_BLOCK_VALUES", 1)
    write_loom("cells.loom")
    check(data := jg.read("cells.loom"), is_sparse=True)
    assert data.obs.to_dict("list") == {"Class": ["β", "B", "B", "B"]}
    assert_array_equal(jg.read("cells.loom", variable="spliced").to_frame(), 2 * COUNTS)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_anndata_in_zarr_or_under_another_name():
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"batch": list("aabb")}, CELLS)
    cells = anndata.AnnData(scipy.sparse.csr_matrix(COUNTS), obs, TABLE.T[[]])
    cells.write_zarr("cells.zarr")
    cells.write_h5ad("cells.h5")
    shutil.make_archive("cells.zarr", "zip", "cells.zarr")
    shutil.copytree("cells.zarr", "store")
    for path in "cells.zarr", "cells.zarr.zip", "store", "cells.h5":
        check(data := jg.read(path), is_sparse=True)
        assert data.obs["batch"].tolist() == list("aabb")


@pytest.mark.filterwarnings("ignore:Read with genes in rows")
def test_parquet():
    pytest.importorskip("pyarrow")
    TABLE.to_parquet("a.parquet")
    TABLE.T.reset_index(names="gene").to_parquet("b.parquet")
    for path in "a.parquet", "b.parquet":
        check(jg.read(path), is_sparse=False)


@pytest.mark.parametrize(
    ("name", "library", "extra"),
    [("a.parquet", "pyarrow", "parquet"), ("a.zarr", "anndata", "anndata")],
)
def test_a_missing_extra_is_named(monkeypatch, name, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ValueError, match=rf"pip install 'jaxgrn\[{extra}\]'"):
        jg.read(save(name, ""))


HEADER = "\t".join(CELLS)
GCT_2 = f"#1.2\n3\t4\nName\tDescription\t{HEADER}\n" + (
    "Sox2\tna\t0\t2\t0\t5\nNA\t\t3\t0\t0\t4\nKlf4\ta factor\t1\t0\t7\t0\n"
)
GCT_3 = f"#1.3\n3\t4\t2\t2\nid\tentrez\tis_landmark\t{HEADER}\n" + (
    "tissue\tna\tna\tgut\tgut\tskin\t-666\nage\tna\tna\t30\t41\t52\t63\n"
    "Sox2\t6657\t1\t0\t2\t0\t5\nNA\t12\t0\t3\t0\t0\t4\nKlf4\t9314\t1\t1\t0\t7\t0\n"
)
SERIES = (
    '!Series_title\t"Heat, 5 µM"\n\n!Sample_title\t"w"\t"x"\t"y"\t"z"\n'
    f"!Sample_geo_accession\t{HEADER}\n"
    '!Sample_characteristics_ch1\t"tissue: gut"\t"tissue: gut"\t"tissue: skin"'
    '\t"age: 63"\n'
    '!Sample_characteristics_ch1\t"age: 30"\t"age: 41"\t"age: 52"\t""\n'
    f'!series_matrix_table_begin\n"ID_REF"\t{HEADER}\n'
    '"Sox2"\t0\t2\t0\t5\n"NA"\t3\t0\t0\t4\n"Klf4"\t1\t0\t7\t0\n'
    "!series_matrix_table_end\n"
)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("a.gct", "utf-8"), ("a.txt.gz", "cp1252"), ("a.zip", "utf-16")],
)
def test_gct_and_series_matrices(name, encoding):
    check(data := jg.read(save(name, GCT_2, encoding)), is_sparse=False)
    assert data.obs.columns.empty
    for text in GCT_3, SERIES:
        check(data := jg.read(save(name, text, encoding)), is_sparse=False)
        assert data.obs["tissue"].dropna().tolist() == ["gut", "gut", "skin"]
        assert data.obs["age"].tolist() == [30, 41, 52, 63]
    assert data.obs["title"].tolist() == list("wxyz")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.gct", GCT_2.replace("3\t4", "5\t4"), "promises 5 genes"),
        ("a.gct", GCT_3.replace("\t7\t", "\tx\t"), "line 8 has 'x' under 'AACT-1'"),
        ("a.txt", SERIES[:-25], "cut short"),
        ("a.txt", SERIES[: SERIES.index('"Sox2')] + SERIES[-25:], "supplementary"),
        ("a.h5ad.gz", "", "Unpack it first"),
        ("a.tar.gz", "", "Unpack it first"),
        ("a.xlsx.zip", "", "Unpack it first"),
    ],
)
def test_a_bad_file_names_its_cause(name, text, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        jg.read(save(name, text))


@pytest.mark.parametrize("name", ["a.csv.zip", "a.zip", "a.csv.bz2", "a.csv.xz"])
def test_packed_tables(name):
    check(jg.read(save(name, TABLE.to_csv())), is_sparse=False)
    Path(name).write_text(TABLE.to_csv())
    with pytest.raises(ValueError, match="off its name if it is plain text"):
        jg.read(name)


def test_an_archive_of_several_tables_is_refused():
    with zipfile.ZipFile(save("a.csv.zip", "a,b\n1,2\n"), "a") as archive:
        archive.writestr("b.csv", "")
    with pytest.raises(ValueError, match=r"'export/a\.csv', 'b\.csv'. Unpack it"):
        jg.read("a.csv.zip")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_as_excel_saves_it(encoding):
    write = partial(save, encoding=encoding)
    table = write("a.txt", "sample\tµ1\tMüller€\r\nx\t1\t2.5\r\ny\t3\t4\r\n")
    design = write("design.txt", "knockdown\r\nMüller€\r\nµ1\r\n")
    data = jg.read(table, design=design)
    assert data.genes == ("µ1", "Müller€")
    assert_array_equal(data.design, [[0, -1], [-1, 0]])
    assert read_gene_list(write("a.txt", "Sox2\r\nµ1\r\n")) == ["Sox2", "µ1"]
    assert read_network(write("a.txt", "Sox2\tµ1\r\n"))["target"].tolist() == ["µ1"]


@pytest.mark.parametrize(("encoding", "judged"), [("cp1252", 2**24), ("utf-8", 2**10)])
def test_a_letter_far_down_a_file(monkeypatch, encoding, judged):
    monkeypatch.setattr(files, "_JUDGED_BYTES", judged)
    with files.open_text(save("a.txt", "Sox2\n" * 10**5 + "µ1\n", encoding)) as text:
        assert text.read()[-3:] == "µ1\n"


def test_utf8_is_not_misread_where_the_judged_part_splits_a_letter(monkeypatch):
    for judged in range(60, 70):
        monkeypatch.setattr(files, "_JUDGED_BYTES", judged)
        with files.open_text(save("a.txt", content := "Sox2\n" * 13 + "€µ\n")) as text:
            assert text.read() == content


WRITERS = {
    "a.gct": partial(save, content=GCT_3),
    "series.txt": partial(save, content=SERIES),
    "a.csv.zip": partial(save, content=TABLE.to_csv()),
    "a.csv.xz": partial(save, content=TABLE.to_csv()),
    "matrix.mtx": lambda _: tenx(""),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_read_or_clearly_refused(name):
    WRITERS[name](name)
    sound, n_refused = Path(name).read_bytes(), 0
    for seed in range(15):
        Path(name).write_bytes(damaged(name, sound, seed))
        try:
            jg.read(name)
        except ValueError as error:
            assert is_ours(error), seed
            n_refused += 1
    assert n_refused


@pytest.mark.parametrize(
    ("name", "write"), [("a.h5", write_h5), ("a.loom", write_loom)]
)
def test_hdf5_that_is_cut_short(name, write):
    write(whole := io.BytesIO())
    Path(name).write_bytes(whole.getvalue()[:2000])
    with pytest.raises(ValueError, match="damaged"):
        jg.read(name)
