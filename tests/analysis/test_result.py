import itertools
import json
import pickle
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_equal

import tascs_ref
from tascs_ref.analysis import export, tables
from tascs_ref.analysis.network import encode_graphml
from tascs_ref.analysis.plots.network import lay_out_network
from tascs_ref.oracle.suites.factories import create_orthogonal_columns
from tascs_ref.problems import Recipe
from tascs_ref.strategies import problems


def get_fields(fit):
    return vars(fit) | {"earlier_stages": [vars(stage) for stage in fit.earlier_stages]}


@given(problems())
def test_save_and_load_round_trip(tmp_path_factory, problem):
    try:
        fit = tascs_ref.fit(problem.X, problem.Y, **problem.options)
    except tascs_ref.Refusal:
        assume(False)
    fit.save(path := tmp_path_factory.mktemp("fit") / "fit.json")
    json.loads(path.read_text(), parse_constant=pytest.fail)
    assert_equal(get_fields(tascs_ref.load(path)), get_fields(fit))


def test_version_1_fit_file_loads(stored):
    X, Y = Recipe(20, 5, 3, exact=1, signal=3).build()
    old, new = tascs_ref.load(stored / "fit-v1.json"), tascs_ref.fit(X, Y)
    assert (old.supports, old.edges, old.exact) == (new.supports, new.edges, (0,))
    assert_allclose(old.predict(X), new.predict(X))
    assert old.explain("b", "v").startswith("v was")
    assert old.graph.path.steps[0].ebic_after == pytest.approx(new.graph.path.steps[0].ebic_after)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":3', "version"),
        ('"version":1', '"version":2', "corrupt: version"),
        ('"refit":"ols"', '"refit":"ols","shrink":true', "options.shrink"),
        ('"refit":"ols",', "", "refit must be present"),
        ('"runner_up":0', '"runner_up":9', "corrupt: stages.0.paths.0"),
        ('"accepted":true', '"accepted":false', "corrupt: stages.0.paths.0"),
        ('"x_sd":[', '"x_sd":[-', "x_sd.0"),
        ('"selected":[[1,2]]', '"selected":[[1,7]]', "corrupt"),
        ('"x_sd":[', '"x_sd":[1,', "corrupt"),
        ('"refit":"ols"', '"refit":"x"', "refit"),
        ("}", "", "not JSON"),
    ],
)
def test_corrupt_fit_file_raises(stored, tmp_path, old, new, message):
    (tmp_path / "f").write_text((stored / "fit-v1.json").read_text().replace(old, new))
    with pytest.raises(tascs_ref.InvalidData, match=message):
        tascs_ref.load(tmp_path / "f")


@pytest.mark.parametrize("key", ["paths", "graph", "scales"])
def test_fit_file_with_emptied_steps_raises(stored, tmp_path, key):
    document = json.loads((stored / "fit-v1.json").read_text())
    stage = document["stages"][-1]
    paths = {
        "paths": stage["paths"][1],
        "graph": stage["graph"]["path"],
        "scales": stage["graph"]["scales"][0]["path"],
    }
    paths[key]["steps"] = []
    (tmp_path / "fit.json").write_text(json.dumps(document))
    with pytest.raises(tascs_ref.InvalidData, match=f"corrupt: stages.1.*{key}"):
        tascs_ref.load(tmp_path)


def test_version_2_fit_file_loads_and_is_checked(stored, tmp_path):
    X, Y = Recipe(20, 5, 3, signal=3).build()
    W = {"batch": list("abcd") * 5, "age": range(20)}
    old = tascs_ref.load(stored / "fit-v2.json")
    new = tascs_ref.fit(X, Y, adjust=W, transform="rank-normal")
    assert (old.supports, old.adjustment.variables) == (new.supports, new.adjustment.variables)
    assert_allclose(old.predict(X, W), new.predict(X, W))
    for valid, damaged in ('"d"]', '"d","e"]'), ('"rank":4', '"rank":5'), ("rank-normal", "log"):
        text = (stored / "fit-v2.json").read_text().replace(valid, damaged)
        (tmp_path / "fit.json").write_text(text)
        with pytest.raises(tascs_ref.InvalidData, match=r"corrupt: (adjustment|transform)"):
            tascs_ref.load(tmp_path)


def test_frames_graph_and_html_match_the_fit(nutrimouse):
    X, Y = nutrimouse
    fit = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(tascs_ref.fit))(X, Y)))
    frames, graph = fit.to_frames(), fit.to_networkx()
    assert_allclose(X @ frames.coef + frames.intercept, fit.predict(X))
    effect, edge = frames.effects.iloc[0], frames.edges.iloc[0]
    x, y = X[effect.covariate], Y[effect.response]
    assert effect.standardised == pytest.approx(frames.coef.loc[x.name, y.name] * x.std() / y.std())
    assert edge.precision == frames.precision.loc[edge.source, edge.target]
    assert (list(graph), graph.number_of_edges()) == (list(Y), len(fit.edges))
    assert graph.edges[edge.source, edge.target]["weight"] == abs(edge.partial_correlation)

    renamed = tascs_ref.fit(X, Y.set_axis(["<b>"] * 21, axis=1))
    assert "<td>&lt;b&gt;</td>" in renamed._repr_html_()
    with pytest.raises(tascs_ref.InvalidData, match="21 responses are named"):
        renamed.to_networkx()


def test_stage_change_and_close_decision_tables_match_the_trace(nutrimouse):
    first, last = (fit := tascs_ref.fit(*nutrimouse)).stages
    *responses, network = tables.build_stage_change_table(fit).rows
    assert len(responses) == sum(
        set(a) != set(b) for a, b in zip(first.supports, last.supports, strict=True)
    )
    assert network[1].count("–") == len(set(last.edges) - set(first.edges))

    a, b, e, *_ = create_orthogonal_columns(50)
    near_duplicates = np.column_stack([a, a + 0.05 * b])
    (row,) = tables.build_close_decision_table(tascs_ref.fit(near_duplicates, a + 0.1 * e)).rows
    assert row == ("y0", "x0 entered, not x1", "score 0.12% ahead")
    (row,) = tables.build_close_decision_table(tascs_ref.fit(a[:, None], 0.28 * a + e)).rows
    assert row == ("y0", "x0 was rejected", "EBIC +0.138")


def fit_on_graph(graph):
    """Return a fit whose edges are those of `graph`, and whose names are long."""
    Y = np.random.default_rng(0).normal(size=(60, len(graph)))
    return tascs_ref.fit(
        np.ones((60, 1)),
        pd.DataFrame(Y).add_prefix("hsa-miR-$"),
        stages=1,
        graph_selector=lambda Z, options: graph.edges,
    )


@pytest.mark.parametrize(
    ("graph", "edge_count"),
    [
        (nx.path_graph(40), 39),
        (nx.star_graph(20), 20),
        (nx.complete_graph(12), 24),
        (nx.disjoint_union_all([nx.cycle_graph(3), nx.path_graph(2), nx.empty_graph(1)] * 3), 12),
    ],
)
def test_network_labels_are_legible_and_do_not_overlap(graph, edge_count):
    fit = fit_on_graph(graph)
    size = lay_out_network(fit).size
    ax = Figure(figsize=size).add_axes((0, 0, 1, 1))
    assert fit.plot_network(ax) is ax
    assert (max(size) < 14, len(ax.collections[0].get_paths())) == (True, edge_count)
    assert ax.texts[0].get_fontsize() == pytest.approx(9)
    ax.apply_aspect()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_network_threshold_selects_the_edges():
    fit = fit_on_graph(nx.complete_graph(8))
    expected = {
        e for e, r in zip(fit.edges, fit.partial_correlations, strict=True) if abs(r) >= 0.1
    }
    assert set(lay_out_network(fit, 0.1).correlations) == expected
    assert 0 < len(expected) < len(lay_out_network(fit, 0).correlations) == 28
    legend = fit.plot_network(Figure().add_subplot(), threshold=1).get_legend()
    assert legend.get_title().get_text() == "None of 28 edges is shown."
    with pytest.raises(tascs_ref.InvalidOption, match="threshold must be"):
        fit.plot_network(threshold=2)


def test_plots_show_the_estimates_and_frequencies(nutrimouse):
    fit = tascs_ref.fit_with_evidence(*nutrimouse, resamples=4)
    frames = fit.to_frames()
    effects = frames.effects.sort_values("standardised")
    cells = fit.plot_coefficients(Figure().add_subplot()).collections[0]
    order = np.argsort(cells.get_array())
    assert_allclose(cells.get_array()[order], effects["standardised"])
    assert np.corrcoef(cells.get_sizes()[order], effects["frequency"])[0, 1] == pytest.approx(1)
    edges = frames.edges.sort_values("partial_correlation", key=abs, ascending=False)
    opacities = fit.plot_network(Figure().add_subplot()).collections[0].get_colors()[:, 3]
    assert np.corrcoef(opacities, edges["frequency"])[0, 1] == pytest.approx(1)


def test_each_ebic_point_is_over_its_own_stages_label(nutrimouse):
    X, Y = nutrimouse
    fit = tascs_ref.fit(X, Y)
    j = next(j for j, support in enumerate(fit.supports) if support != fit.stages[0].supports[j])
    ax = fit.plot_ebic(j, Figure().add_subplot())
    labels = [text.get_text() for text in ax.get_xticklabels()]
    for stage, accepted, rejected in zip(fit.stages, ax.lines[::2], ax.lines[1::2], strict=True):
        x, y = np.vstack([accepted.get_xydata()[1:], rejected.get_xydata()[1:]]).T
        steps = stage.paths[j].steps
        assert [labels[int(i)] for i in x] == [X.columns[step.choice.candidate] for step in steps]
        assert_allclose(y, [step.ebic_after - steps[0].ebic_before for step in steps])


def test_graphml_has_valid_ids_and_an_arrow_for_each_effect(data_with_edge):
    X, Y = data_with_edge
    X = pd.DataFrame(X, columns=["x0", "TP53", "x2", "x3", "response:1", "x5", "x6", "x7"])
    Y = pd.DataFrame(Y, columns=["TP53", "two words", "two words"])
    fit = tascs_ref.fit_with_evidence(X, Y, resamples=2, gamma=2)
    graph = nx.parse_graphml(encode_graphml(fit).decode())
    assert all(re.fullmatch(r"[\w.:-]+", node) for node in graph)
    nodes = {node: (data["kind"], data["name"]) for node, data in graph.nodes(data=True)}
    assert [name for kind, name in nodes.values() if kind == "response"] == list(Y)
    edges = {(nodes[a], nodes[b][1]): data for a, b, data in graph.edges(data=True)}
    assert edges.pop((("response", "TP53"), "two words"))["frequency"] == 1
    assert {key: (data["coefficient"], data["frequency"]) for key, data in edges.items()} == {
        (("covariate", row.covariate), row.response): (row.coefficient, row.frequency)
        for row in fit.to_frames().effects.itertuples()
    }
    assert graph.nodes["TP53"]["held_out_r2"] == fit.evidence.r2[0]


@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        (Recipe(8, 1, 1, effects=0), {"max_features": 0}),
        (Recipe(8, 3, 2, exact=2, design="dummies"), {"stages": 1}),
        (Recipe(30, 2, 250, errors="independent"), {"gamma": 9}),
    ],
)
def test_report_renders_for_fit_without_edges(recipe, options, monkeypatch):
    monkeypatch.setattr(export, "MAX_PLOTTED_PATHS", 2)
    files = export.encode_files(tascs_ref.fit(*recipe.build(), **options), None, "")
    assert tuple(files) == export.FILE_NAMES
    assert b"No edge was selected" in files["report.html"]
