"""Damaged files end in data or in an error of jaxgrn's own, never a library's."""

import io
import random
import re
import struct
import traceback
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from test_edge_files import result
from test_file_kinds import GENES, LONG, NAMES, SCREEN, VALUES, WIDE

import jaxgrn as jg
from jaxgrn.data.edge_files import read_network
from jaxgrn.data.tables import read_gene_list

# Bytes, cells, lines, XML attributes, their values, and XML elements.
PIECES = [rb"(?s).", rb"[^,;\t\n]+", rb".*\n", rb' \w+="[^"]*"', rb'(?<==")[^"]*']
PIECES += [rb"(?s)<(\w+)[^>]*/>|<(\w+)[ >].*?</\2>"]
ODD = b'|0|-1|1e300|1e-300|1e999|nan|NA|x|"|#|\0|\xff|1,5|1.2.3|True|time|gene|+'


def mutated(data, rng):
    """Cut `data` short, or delete, repeat, swap or replace one to three pieces."""
    for _ in range(rng.randint(1, 3)):
        spans = [found.span() for found in re.finditer(rng.choice(PIECES), data)]
        if len(spans) < 2:
            spans = [(place, place + 1) for place in range(len(data) + 2)]
        (a, b), (c, d) = sorted(rng.sample(spans, 2))
        if rng.random() < 0.5:
            middle = data[c:d] + data[b:c] + data[a:b]
            swapped, (a, b) = data[:a] + middle + data[d:], (c, d)
        else:
            swapped = data[:a] + data[c:d] + data[b:]
        piece = rng.choice([b"", data[a:b] * 2, rng.choice(ODD.split(b"|"))])
        data = rng.choices([data[:a], swapped, data[:a] + piece + data[b:]], [1, 3, 9])[
            0
        ]
    return data


def mutated_member(data, rng):
    """Damage one file inside a zip archive, and leave the archive sound."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        chosen = rng.choice(old.namelist())
        for name in old.namelist():
            member = old.read(name)
            new.writestr(name, mutated(member, rng) if name == chosen else member)
    return packed.getvalue()


def text(content):
    return lambda file: file.write_text(content, encoding="utf-8")


def beside(option, table, **options):
    """Read a sound table, with the damaged file as one of its options."""
    return lambda file: jg.read(table, **{option: file}, **options)


CELLS = SCREEN.assign(cell=list("wxyz"))
VARIABLES = {"y": VALUES, "genes": list(GENES), "time": np.arange(7.0)}
# For each file, how to write it and how to read it.
FILES = {
    "wide.csv": (partial(WIDE.to_csv, index=False), jg.read),
    "long.csv": (partial(LONG.to_csv, index=False, sep=";", decimal=","), jg.read),
    "dream.tsv": (
        text("Time\tA\tB\n\n0\t1.5\t2\n5\t3\t4\n\n0\t5\t6\n5\t7\t8\n"),
        jg.read,
    ),
    "rows.csv": (text("gene,0h,30min,2h\nSox2,1,2.5,3\nKlf4,4,5,6\n"), jg.read),
    "screen.csv": (SCREEN.assign(target=NAMES).to_csv, jg.read),
    "bare.txt": (partial(np.savetxt, X=VALUES[:3], fmt="%g"), jg.read),
    "gaps.csv": (
        WIDE.replace(2.5, None).to_csv,
        partial(jg.read, missing="interpolate"),
    ),
    "wide.csv.gz": (WIDE.to_csv, jg.read),
    "book.xlsx": (WIDE.to_excel, jg.read),
    "arrays.npz": (partial(np.savez_compressed, **VARIABLES), jg.read),
    "array.npy": (partial(np.save, arr=VALUES), jg.read),
    "arrays.mat": (
        partial(scipy.io.savemat, mdict=VARIABLES, do_compression=True),
        jg.read,
    ),
    "genes.txt": (text("gene\nSox2\nKlf4\n"), read_gene_list),
    "names.csv": (
        CELLS[["cell"]].assign(knockdown=NAMES).to_csv,
        beside("design", CELLS),
    ),
    "design.csv": (
        text(",w,x,y,z\nSox2,-1,0,0,-1\nKlf4,0,-1,0,-1\n"),
        beside("design", CELLS),
    ),
    "order.csv": (
        text("T1,T2\nw,0.1,NA\nx,0.5,2\ny,1,NA\nz,NA,1\n"),
        beside("pseudotime", CELLS),
    ),
    "wild.csv": (text("Sox2,Klf4\n4,8.5\n"), beside("wild_type", SCREEN[:2])),
    "gold.tsv": (text("G1\tG2\t1\nG2\tG3\t0\nG3\tG1\t1\n"), read_network),
    "signed.csv": (text("Gene1,Gene2,Type\nA,B,+\nB,C,-\nA,B,-\n"), jg.random_model),
    "edges.tsv": (partial(jg.write, result()), read_network),
    "result.nc": (partial(jg.save, result()), jg.load),
    "model.xml": (lambda file: jg.write_model(jg.random_model(3), file), jg.read_model),
}


def is_ours(error):
    """Whether jaxgrn wrote the message, and did not just pass a library's on."""
    while (cause := error.__context__) and str(error).endswith(str(cause).strip()):
        error = cause
    last = traceback.extract_tb(error.__traceback__)[-1]
    inside = Path(last.filename).is_relative_to(Path(jg.__file__).parent)
    return inside and last.line.startswith("raise")


def damaged(name, sound, seed):
    rng = random.Random(f"{name} {seed}")
    is_zip = sound.startswith(b"PK") and seed % 2
    return (mutated_member if is_zip else mutated)(sound, rng)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_clearly_refused(tmp_path, name):
    write, read = FILES[name]
    write(file := tmp_path / name)
    read(file)
    sound, n_refused = file.read_bytes(), 0
    for seed in range(1 if name == "arrays.mat" else 15):  # Each starts a process.
        file.write_bytes(damaged(name, sound, seed))
        try:
            read(file)
        except ValueError as error:
            assert is_ours(error), seed
            n_refused += 1
    assert n_refused


def test_a_matlab_file_that_crashes_its_parser(tmp_path):
    scipy.io.savemat(file := tmp_path / "y.mat", {"y": VALUES})
    # The tag of the numbers: their type, which is 9 for doubles, and their size.
    sound, unknown = (struct.pack("II", kind, VALUES.nbytes) for kind in (9, 60_000))
    file.write_bytes(file.read_bytes().replace(sound, unknown))
    with pytest.raises(ValueError, match="damaged"):
        jg.read(file)
