"""Tables and plots of a study whose scores are given."""

import csv
import io
import math

import matplotlib.pyplot as plt
import pytest
from markdown_it import MarkdownIt

from tascs_ref import InvalidOption
from tascs_ref.simulation import Design, Study
from tascs_ref.simulation.records import Record

UNSAFE_NAME = "[=a_b] & 5% $x^2$ | <b> *γ* \\input{f}\n~#"


def create_study(scores_by_method, designs=({"n": 50},)):
    """A score of None is a failure. Scores are multiplied by n/50."""
    records = [
        Record(Design(), r, method, 0, {}, "Error", parameters)
        if value is None
        else Record(Design(), r, method, 0, {"fdr": value * parameters["n"] / 50}, None, parameters)
        for parameters in designs
        for method, values in scores_by_method.items()
        for r, value in enumerate(values)
    ]
    return Study(0, tuple(records))


@pytest.fixture
def close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_differences_are_paired_on_draws_where_both_methods_succeeded():
    study = create_study({"A": [10, 20, None, 40], "B": [11, 23, 30, None]})
    (row,) = study.table(baseline="A").itertuples()
    assert (row.method, row.estimate, row.replications, row.failed) == ("B", 2, 2, 2)
    assert row.mc_error == pytest.approx(1)
    assert study.tabulate(baseline="A").format_cells()[1] == ["B", "2 ± 1", "2"]


def test_wide_table_in_each_format():
    table = create_study({"A": [0.1, 0.14], "B": [0.5, 0.9]}).tabulate()
    assert table.to_markdown().splitlines()[:4] == [
        "| method | fdr |",
        "| --- | ---: |",
        "| A | 0.12 ± 0.02 |",
        "| B | 0.70 ± 0.20 |",
    ]
    assert table.caption == "Means ± Monte Carlo errors, from 2 draws with seed 0. n = 50."
    assert r"A & $0.12 \pm 0.02$ \\" in table.to_latex().splitlines()
    row = next(csv.DictReader(io.StringIO(table.to_csv())))
    assert [float(row[key]) for key in ("n", "fdr", "fdr_mc_error")] == pytest.approx(
        [50, 0.12, 0.02]
    )


def test_names_stay_text_in_each_format():
    study = create_study({UNSAFE_NAME: [1], "=1+1": [None]})
    html = MarkdownIt().enable("table").render(study.tabulate().to_markdown())
    assert "<td>[=a_b] &amp; 5% $x^2$ | &lt;b&gt; *γ* \\input{f} ~#</td>" in html
    assert "'=1+1" in study.tabulate().to_csv()
    latex = study.tabulate(baseline="=1+1").to_latex()
    for fragment in "{[=a", r"\_", r"\&", r"\%", r"\$", r"\gamma", r"\textbackslash", r"\#":
        assert fragment in latex
    assert r"\input" not in latex
    assert study.tabulate(baseline=UNSAFE_NAME).to_latex().splitlines()[1].startswith(r"\begin")


def test_plot_has_means_error_bars_and_a_panel_for_each_other_setting(close_figures):
    designs = [{"n": n, "p": 2 * n, "type": name} for n in (100, 50) for name in ("I", "II")]
    study = create_study({"_$A^$": [1, 3]}, designs)
    figure = study.plot("fdr", "n")
    figure.canvas.draw()
    assert [ax.get_title() for ax in figure.axes] == ["type = I", "type = II"]
    assert [text.get_text() for text in figure.legends[0].texts] == ["_$A^$"]
    line, _, (bars,) = figure.axes[0].containers[0]
    assert line.get_xydata().tolist() == [[50, 2], [100, 4]]
    assert bars.get_segments()[0][:, 1].tolist() == pytest.approx([0, 4])
    (ax,) = study.select(n=50).plot("fdr", "type").axes
    assert [label.get_text() for label in ax.get_xticklabels()] == ["I", "II"]


def test_one_replication_has_no_monte_carlo_error():
    study = create_study({"A": [1]})
    assert math.isnan(study.table()["mc_error"].item())
    assert study.tabulate().format_cells()[1] == ["A", "1.000"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda study: study.tabulate("pdf"), "metric must be one of fdr"),
        (lambda study: study.table("C"), "baseline must be one of A"),
        (lambda study: study.plot("fdr", "m"), "parameter must be one of n"),
        (lambda study: study.plot("fdr", "n"), "25 panels"),
        (lambda study: study.select(n=1), "no design has"),
    ],
)
def test_invalid_argument_raises(call, message):
    with pytest.raises(InvalidOption, match=message):
        call(create_study({"A": [1]}, [{"n": 50, "p": p} for p in range(25)]))
