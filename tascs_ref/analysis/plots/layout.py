"""A force-directed layout of labelled nodes, in points, in which no two labels overlap."""

import math
from collections.abc import Mapping

import networkx as nx
import numpy as np

from tascs_ref.arrays import IndexArray, Matrix, Vector

LABEL_HEIGHT = 14
NODE_GAP = np.array([22, 18])
"""The minimum horizontal or vertical distance between two labels, which keeps edges visible."""

EDGE_CLEARANCE = 0.45
"""The desired distance from a label's centre to an edge, in units of its box with the gap."""

MAX_STRAIGHT_LENGTH = 14
"""A narrow component that is longer than this many edges, such as a chain, becomes a spiral."""

MIN_WIDTH = 480
RELAXATION_STEPS = 60


def compute_layout(
    graph: nx.Graph[int], label_widths: Mapping[int, float]
) -> tuple[dict[int, Vector], Vector]:
    """Return each node's centre, and the width and height of the drawing. y increases downwards.

    Each connected component is laid out alone. They fill rows, from the tallest to the shortest.
    """
    components = []
    for nodes in map(sorted, nx.connected_components(graph)):
        boxes = np.array([[label_widths[node], LABEL_HEIGHT] for node in nodes]) + NODE_GAP
        centres = _position_component(graph, nodes, boxes)
        centres -= (centres - boxes / 2).min(axis=0)
        components.append((nodes, centres, (centres + boxes / 2).max(axis=0)))
    components.sort(key=lambda component: -component[2][1])

    sizes = [size for *_, size in components]
    area = sum(size.prod() for size in sizes)
    row_width = max([MIN_WIDTH, 1.2 * math.sqrt(area), *(size[0] for size in sizes)])
    positions: dict[int, Vector] = {}
    corner, extent = np.zeros(2), np.zeros(2)
    for nodes, centres, size in components:
        if corner[0] + size[0] > row_width:
            corner = np.array([0, extent[1]])
        positions.update(zip(nodes, corner + centres, strict=True))
        extent = np.maximum(extent, corner + size)
        corner[0] += size[0]
    padding = np.maximum([MIN_WIDTH, 0] - extent, 0)
    return {node: centre + padding / 2 for node, centre in positions.items()}, extent + padding


def _position_component(graph: nx.Graph[int], nodes: list[int], boxes: Matrix) -> Matrix:
    """Return centres from Kamada and Kawai's springs, moved until no two `boxes` overlap."""
    # A circle in depth-first order has few crossings, and makes the result deterministic.
    start = nx.circular_layout(nx.dfs_tree(graph, nodes[0]))
    positions = nx.kamada_kawai_layout(graph.subgraph(nodes), pos=start)
    centres = np.array([positions[node] for node in nodes])
    edges = np.searchsorted(nodes, list(graph.edges(nodes)))
    centres -= centres.mean(axis=0)
    centres /= np.median(np.linalg.norm(centres[edges[:, 0]] - centres[edges[:, 1]], axis=1))
    centres = centres @ np.linalg.eigh(centres.T @ centres)[1]  # The long axis becomes vertical.
    centres = _wind_into_spiral(centres)
    # Symmetric nodes can coincide, and would have no direction in which to separate.
    centres += 1e-3 * np.sin(np.arange(centres.size).reshape(-1, 2) ** 2)
    # An edge is about one box long in a tree, and longer in a denser graph.
    centres *= boxes.mean(axis=0) * [0.8, 1.25] * np.clip(len(edges) / len(nodes), 1, 2)

    for _ in range(RELAXATION_STEPS):
        offsets, separations = _compute_separations(centres, boxes)
        overlaps = np.maximum(1 / separations - 1, 0)[..., None]
        centres += 0.4 * (offsets * overlaps).sum(axis=1) + _repel_from_edges(centres, boxes, edges)
    return np.asarray(centres / min(1, _compute_separations(centres, boxes)[1].min()))


def _wind_into_spiral(centres: Matrix) -> Matrix:
    """Map the vertical axis to an Archimedean spiral, if the component is long and narrow."""
    (width, length), (x, y) = np.ptp(centres, axis=0), (centres - centres.min(axis=0)).T
    spacing = width + 1.7
    if length <= max(MAX_STRAIGHT_LENGTH, 4 * spacing):
        return centres
    angles = 2 * np.pi * np.sqrt(1 + y / (np.pi * spacing))
    radii = spacing * angles / (2 * np.pi) + x
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _compute_separations(centres: Matrix, boxes: Matrix) -> tuple[Matrix, Matrix]:
    """Return each pair's offset, and its distance in units at which the two boxes touch."""
    offsets = centres[:, None] - centres
    separations = (2 * np.abs(offsets) / (boxes[:, None] + boxes)).max(axis=2)
    return offsets, separations + np.eye(len(centres))


def _repel_from_edges(centres: Matrix, boxes: Matrix, edges: IndexArray) -> Matrix:
    """Return the shifts that move each label off the edges of other nodes, which it would hide."""
    starts, ends = ((centres[edges[:, end]] - centres[:, None]) / boxes[:, None] for end in (0, 1))
    directions = ends - starts
    fractions = -np.vecdot(starts, directions) / np.vecdot(directions, directions)
    nearest = starts + fractions[..., None] * directions
    distances = np.maximum(np.linalg.norm(nearest, axis=2), 1e-9)
    is_between = (fractions > 1e-6) & (fractions < 1 - 1e-6)
    depths = is_between * np.maximum(EDGE_CLEARANCE / distances - 1, 0)
    return np.asarray(-0.3 * boxes * (depths[..., None] * nearest).sum(axis=1))
