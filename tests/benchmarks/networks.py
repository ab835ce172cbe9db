"""Repeat section 2.2 of the supplement: the glioblastoma networks of TASCs, DML and aMCR.

python -m tests.benchmarks.networks DATA_DIRECTORY [--figure docs/figures/competitors.png]
"""

import argparse
import itertools
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import tascs_ref
from tascs_ref.competitors import amcr, dml
from tests.benchmarks.timing import print_table

METHODS = {"TASCs": tascs_ref.fit, "DML": dml, "aMCR": amcr}

NEW_RESPONSES = {"miR-9", "miR-127"}
"""The microRNAs that the published analyses by DML and aMCR did not include."""

EDGE_STYLES = {
    3: ("All three methods", "#0072B2", "solid"),
    2: ("Two methods", "#E69F00", "dashed"),
    1: ("One method", "#777777", "dotted"),
}


def find_edges(data_directory):
    """Return each method's edges, as pairs of names, and all the names."""
    X, Y = (pd.read_csv(data_directory / f"{name}.csv") for name in "XY")
    names = [name.removeprefix("hsa-") for name in Y.columns]
    return {
        name: {(names[j], names[k]) for j, k in method(X, Y).edges}
        for name, method in METHODS.items()
    }, names


def print_overlap(edges):
    def count_edges(label, subset):
        in_dml, in_amcr = subset & edges["DML"], subset & edges["aMCR"]
        return label, *map(len, (subset, in_dml, in_amcr, in_dml & in_amcr, in_dml | in_amcr))

    rows = [count_edges(name, subset) for name, subset in edges.items()]
    new_edges = {edge for edge in edges["TASCs"] if NEW_RESPONSES & set(edge)}
    rows.append(count_edges("TASCs, not at miR-9 or miR-127", edges["TASCs"] - new_edges))
    rows.append(count_edges("TASCs, at miR-9 or miR-127", new_edges))
    print_table(["Edges of", "Count", "In DML", "In aMCR", "In both", "In either"], rows)


def plot_networks(edges, names):
    """Draw the networks on one layout, and the count of edges for each set of methods."""
    finders = {
        edge: tuple(name for name in edges if edge in edges[name])
        for edge in sorted(set.union(*edges.values()))
    }
    union = nx.empty_graph(names)
    union.add_edges_from(sorted(finders, key=lambda edge: -len(finders[edge])))
    positions = nx.circular_layout(list(nx.dfs_preorder_nodes(union)))
    figure = Figure((10, 10), layout="constrained")
    *network_axes, overlap_axes = figure.subplots(2, 2).flat

    for ax, (method, subset) in zip(network_axes, edges.items(), strict=True):
        for edge in sorted(subset):
            _, colour, style = EDGE_STYLES[len(finders[edge])]
            ax.plot(*np.transpose([positions[name] for name in edge]), c=colour, ls=style, lw=1.8)
        for name, (x, y) in positions.items():
            ax.plot(x, y, "ko", mfc="white" if name in NEW_RESPONSES else "black")
            ax.text(
                1.07 * x,
                1.07 * y,
                name,
                rotation=np.degrees(np.arctan2(y, x)) + 180 * (x < 0),
                rotation_mode="anchor",
                ha="right" if x < 0 else "left",
                va="center",
            )
        ax.set(title=f"{method}: {len(subset)} edges", xlim=(-1.6, 1.6), ylim=(-1.6, 1.6))
        ax.set_aspect("equal")
        ax.set_axis_off()

    counts = Counter(finders.values())
    groups = [group for size in EDGE_STYLES for group in itertools.combinations(edges, size)]
    bars = overlap_axes.barh(
        [", ".join(group) for group in groups],
        [counts[group] for group in groups],
        color=[EDGE_STYLES[len(group)][1] for group in groups],
    )
    overlap_axes.bar_label(bars, padding=3)
    overlap_axes.set(title="Edges found by exactly these methods", xticks=[], yinverted=True)
    overlap_axes.spines[["top", "right", "bottom"]].set_visible(False)
    handles = [Line2D([], [], label=text, c=c, ls=ls) for text, c, ls in EDGE_STYLES.values()]
    label = "Not in the published DML and aMCR analyses"
    handles.append(Line2D([], [], label=label, c="black", marker="o", mfc="white", ls=""))
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="a directory with X.csv and Y.csv")
    parser.add_argument("--figure", type=Path, help="the image file to write")
    arguments = parser.parse_args()
    edges, names = find_edges(arguments.data_directory)
    print_overlap(edges)
    if arguments.figure:
        plot_networks(edges, names).savefig(arguments.figure, dpi=100)
