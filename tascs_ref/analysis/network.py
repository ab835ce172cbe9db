"""The network of responses as a NetworkX graph, and with the covariates' effects as GraphML."""

import io
import math
import re
from collections import Counter
from typing import Any

import networkx as nx

from tascs_ref.analysis.evidence import AssessedFit
from tascs_ref.analysis.names import list_response_names
from tascs_ref.analysis.tables import EdgeRow, build_edge_table, build_effect_table, list_effects
from tascs_ref.core.errors import InvalidData
from tascs_ref.runtime.text import escape_unprintable

VALID_NODE_ID = re.compile(r"[A-Za-z0-9._-]+")
"""A GraphML id must be an XML name token. The colon is reserved for the generated ids."""


def build_graph(fit: AssessedFit) -> nx.Graph[str]:
    """Return a graph whose nodes are the response names. `weight` is |partial_correlation|."""
    names = list_response_names(fit)
    ((name, count),) = Counter(names).most_common(1)
    if count > 1:
        raise InvalidData(f"{count} responses are named {name!r}; node names must be unique")
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from(names)
    for row in build_edge_table(fit).rows:
        graph.add_edge(row.source, row.target, **_get_edge_attributes(row))
    return graph


def encode_graphml(fit: AssessedFit) -> bytes:
    """Encode the responses, their edges, and an arrow for each effect, for Cytoscape or Gephi.

    Few programs read a mixed graph, so all edges are directed, and `kind` tells them apart.
    """
    effects = list_effects(fit)
    names = {("response", j): name for j, name in enumerate(list_response_names(fit))}
    names |= {("covariate", i): fit.names.get_covariate(i) for _, i in effects}
    graph: nx.DiGraph[str] = nx.DiGraph()
    ids = {}
    for (kind, index), name in names.items():
        is_valid_id = VALID_NODE_ID.fullmatch(name) and name not in graph
        ids[kind, index] = name if is_valid_id else f"{kind}:{index}"
        label = escape_unprintable(name)
        graph.add_node(ids[kind, index], kind=kind, name=label, label=label)
    for j, r2 in enumerate(fit.evidence.r2):
        if math.isfinite(r2):
            graph.nodes[ids["response", j]]["held_out_r2"] = r2
    for (j, k), edge in zip(fit.edges, build_edge_table(fit).rows, strict=True):
        attributes = _get_edge_attributes(edge)
        graph.add_edge(ids["response", j], ids["response", k], kind="edge", **attributes)
    for (j, i), effect in zip(effects, build_effect_table(fit).rows, strict=True):
        attributes = _omit_missing(
            coefficient=effect.coefficient,
            standardised=effect.standardised,
            weight=abs(effect.standardised),
            frequency=effect.frequency,
        )
        graph.add_edge(ids["covariate", i], ids["response", j], kind="effect", **attributes)
    nx.write_graphml(graph, buffer := io.BytesIO())
    return buffer.getvalue()


def _get_edge_attributes(row: EdgeRow) -> dict[str, Any]:
    rho = row.partial_correlation
    return _omit_missing(partial_correlation=rho, weight=abs(rho), frequency=row.frequency)


def _omit_missing(**attributes: float | None) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}
