"""Graphs, random kinetics, and the files of a benchmark."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jaxgrn as jg


def test_a_random_graph_has_hubs_and_feed_forward_loops():
    graph = jg.random_graph(300, seed=0)
    assert graph.number_of_edges() == 600 and nx.is_weakly_connected(graph)
    targets = np.sort([degree for _, degree in graph.out_degree])
    assert targets[-1] > 40 and (targets == 0).mean() > 0.6

    def loops(g):
        linked = nx.to_numpy_array(g)
        return (linked @ linked * linked).sum()

    degrees = ([d for _, d in view] for view in (graph.in_degree, graph.out_degree))
    rewired = nx.DiGraph(nx.directed_configuration_model(*degrees, seed=0))
    assert loops(graph) > 1.5 * loops(rewired)
    assert nx.utils.graphs_equal(graph, jg.random_graph(300, seed=0))


@pytest.mark.parametrize("n_genes", [2, 3, 5, 10])
@pytest.mark.parametrize("links", [1, 2, 20])
def test_small_and_dense_graphs(n_genes, links):
    expected = min(links * n_genes, n_genes * (n_genes - 1) // 2)
    assert jg.random_graph(n_genes, links).number_of_edges() == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_subnetwork_grows_by_modularity(seed):
    source = jg.random_graph(40, seed=seed)
    smaller, larger = (
        set(jg.subnetwork(source, n, among_best=0, seed=seed)) for n in (7, 8)
    )
    plain = source.to_undirected()

    def modularity(inside):
        return nx.community.modularity(plain, [inside, set(plain) - inside])

    best = max(modularity(smaller | {x}) for x in nx.node_boundary(plain, smaller))
    assert smaller < larger and modularity(larger) == pytest.approx(best)
    module = jg.subnetwork(source, 8, n_regulators=5, seed=seed)
    assert sum(source.out_degree[gene] > 0 for gene in module) >= 5
    assert nx.utils.edges_equal(
        module.edges(data=True), source.subgraph(module).edges(data=True)
    )


def test_random_kinetics_keep_the_signs_and_follow_their_distributions():
    graph = jg.random_graph(1500, 3, seed=2)
    model = jg.random_model(graph, seed=2)
    assert set(map(tuple, model.edges.values)) == set(graph.edges(data="sign"))
    half_lives = np.log(2) / np.array([gene.mrna_decay for gene in model.parts])
    assert half_lives.mean() == pytest.approx(27.5, abs=0.6)
    assert half_lives.min() >= 5 and half_lives.max() <= 50
    modules = [module for gene in model.parts for module in gene.modules]
    k, n = np.array([x[1:] for module in modules for x in module.inputs]).T
    assert k.mean() == pytest.approx(0.505, abs=0.015)
    assert n.mean() == pytest.approx(3.018, abs=0.08) and n.min() >= 1
    assert np.mean([module.complex for module in modules]) == pytest.approx(
        0.5, abs=0.04
    )
    for gene in model.parts:
        assert max(gene.levels) == pytest.approx(1)
        assert min(gene.levels) <= 0.25 or not gene.modules


def test_every_form_of_graph_gives_the_same_model(tmp_path):
    edges = [("a", "b", "+"), ("a", "c", "-"), ("b", "c", "+")]
    table = pd.DataFrame(edges, columns=["source", "target", "sign"])
    table.to_csv(tmp_path / "edges.tsv", sep="\t", header=False, index=False)
    graph = nx.DiGraph([(a, b, {"sign": sign}) for a, b, sign in edges])
    for form in table, tmp_path / "edges.tsv", graph:
        assert jg.random_model(form).parts == jg.random_model(edges).parts
    assert len(jg.random_model([edge[:2] for edge in edges]).edges) == 3
    with pytest.raises(ValueError, match="directed"):
        jg.random_model(graph.to_undirected())


def test_a_benchmark_reads_back_from_its_files(tmp_path):
    made = jg.benchmark([("=a", "b", 1), ("b", "c", -1), ("=a", "d", 1)], n_series=3)
    made.write(tmp_path / "set")
    stem = tmp_path / "set/network"
    for name in "wildtype", "knockouts", "knockdowns", "multifactorial", "timeseries":
        data, saved = getattr(made, name), jg.read(f"{stem}_{name}.tsv")
        assert saved.genes == data.genes
        np.testing.assert_equal(saved.times, data.times)
        np.testing.assert_allclose(saved.values, data.values, atol=1e-7)
        assert data.values.max() <= 1
    assert jg.read_model(f"{stem}.xml").parts == made.model.parts
    for gold in "goldstandard", "goldstandard_signed":
        assert jg.evaluate(abs(made.truth), f"{stem}_{gold}.tsv")["aupr"] == 1
    with pytest.raises(ValueError, match="new or empty folder"):
        made.write(tmp_path / "set")


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("</sbml>", "", "not well-formed"),
        ("<sbml ", '<!DOCTYPE x [<!ENTITY a "b">]><sbml ', "entities"),
        ("sbml", "html", "not an SBML model"),
        ("b_synthesis", "r1", "no reaction 'b_synthesis'"),
        ('id="k_1"', 'id="km"', "needs a number for 'k_1'"),
        (
            'modifierSpeciesReference species="a"',
            'modifierSpeciesReference species="z"',
            "'z'",
        ),
        (
            '"numActivators_1" value="1.0"',
            '"numActivators_1" value="1e9"',
            "do not add up",
        ),
        ('"delta" value="', '"delta" value="-', "must be positive"),
        ('"a_0" value="1.0"', '"a_0" value="nan"', "from 0 to 1"),
    ],
)
def test_a_bad_model_file_gets_a_clear_error(tmp_path, old, new, message):
    file = tmp_path / "model.xml"
    jg.write_model(jg.random_model([("a", "b")]), file)
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"Cannot read .*{message}"):
        jg.read_model(file)
