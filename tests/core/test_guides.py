"""From the labels of single cells to the genes that their guides target."""

import numpy as np
import pandas as pd
import pytest

import jaxgrn as jg
from jaxgrn.core.guides import CONTROL, SEVERAL, UNASSIGNED

GENES = ["STAT1", "NKX2-1", "MYC"]


def guides(*labels, **options):
    design = np.repeat(np.array(labels, object), 20)
    return jg.Expression(np.zeros((len(design), 3)), GENES, design=design, **options)


@pytest.mark.parametrize(
    "labels",
    [
        ("STAT1", "STAT1", "JAK2", "non-targeting"),
        ("STAT1g1", "STAT1g2", "JAK2g1", "NTg7"),
        ("sgSTAT1_1", "sgSTAT1_2", "sgJAK2_1", "sgNT_3"),
        ("STAT1-1", "STAT1-2", "JAK2-1", "NO_SITE_12"),
        ("STAT1_+_19.23-P1", "STAT1_-_20.1-P2", "JAK2_+_5.1-P1", "non-targeting_00023"),
        ("STAT1", "STAT1", "JAK2", "NT1"),
        ("STAT1_g1", "STAT1_g2", "JAK2_g1", "NonTargetingControlGuideForHuman_0001"),
        ("STAT1+ctrl", "STAT1", "ctrl+JAK2", "ctrl"),
    ],
)
def test_guides_are_mapped_to_genes_measured_or_not(labels):
    data = guides(*labels)
    assert data.guides.targets == ("JAK2", "STAT1")
    assert data.guides.cells[::20].tolist() == [1, 1, 0, CONTROL]
    assert data.design[::20, 0].tolist() == [-1, -1, 0, 0]
    assert "2 genes knocked down" in data.describe()


def test_a_number_in_a_genes_name_is_no_guide():
    data = guides("NKX2-1", "NKX2-5", "MYC", "control", effect="raise")
    assert data.guides.targets == ("MYC", "NKX2-1", "NKX2-5") and data.guides.sign == 1


@pytest.mark.parametrize("blank", [None, np.nan, "", "NA", "unassigned", "no_guide"])
def test_a_cell_with_no_guide_is_no_control(blank):
    cells = guides("MYC", "STAT1", "NT", blank, "MYC|STAT1").guides.cells[::20]
    assert cells.tolist() == [0, 1, CONTROL, UNASSIGNED, SEVERAL]


def test_blanks_are_the_controls_if_there_are_no_others():
    assert guides("MYC", None).guides.cells[::20].tolist() == [0, CONTROL]


@pytest.mark.parametrize(
    "heading", ["perturbation", "gRNA", "guide_id", "gene", "call"]
)
def test_a_sheet_gives_the_guides(heading):
    names = [f"c{n}" for n in range(60)]
    frame = pd.DataFrame(np.random.default_rng(0).random((60, 3)), names, GENES)
    sheet = pd.DataFrame({heading: np.repeat(["JAK2g1", "MYCg1", "NTg1"], 20)}, names)
    data = jg.read(frame, obs=sheet[::-1])
    assert data.guides.targets == ("JAK2", "MYC")
    assert data.guides.cells[::20].tolist() == [0, 1, CONTROL]


@pytest.mark.parametrize("form", ["si{}", "sh{}", "{}_KD", "{}_sh1", "{}_rep1"])
def test_reagents_name_the_genes_of_a_bulk_screen(form):
    names = [form.format(name) for name in ("MYC", "STAT1", "Ctrl")]
    frame = pd.DataFrame(np.ones((3, 3)), columns=GENES).assign(knockdown=names)
    assert jg.read(frame).design.tolist() == [[0, 0, -1], [-1, 0, 0], [0, 0, 0]]
