"""Find the points of the margin cases: python -m tests.oracle.find_margins

Points already in the file stay, so that ids keep their data. Only missing ones are searched for.
"""

import json
from dataclasses import asdict, replace
from itertools import pairwise, zip_longest

import numpy as np

import tascs_ref
from tascs_ref.oracle.judging import Judge
from tascs_ref.oracle.suites.factories import create_fit_case
from tascs_ref.oracle.suites.margin_cases import DECISIONS, POINTS_PATH, create_data_on_line
from tascs_ref.problems import Recipe

DISTANCE_FACTOR = 4
"""A case lies at this multiple of the smallest decidable distance, to hold on every platform."""

BASE = Recipe(20, 8, 4, design="correlated", errors="factor", signal=0.7)
FEATURES, GRAPH = ["covariate", "stop"], ["scale-stop", "pair", "edge"]
SETTINGS = {  # The recipe, the options, and the decisions required in each stage.
    "default": (replace(BASE, q=5), {}, {1: DECISIONS, 2: DECISIONS}),
    "wide": (replace(BASE, n=15, p=30, q=10), {"stages": 1}, {1: FEATURES + GRAPH}),
    "binomial": (BASE, {"penalty": "binomial", "gamma": 1.3}, {1: FEATURES + GRAPH, 2: ["stop"]}),
    "gls": (BASE, {"refit": "gls", "gamma": 0.25}, {2: [*FEATURES, "edge"]}),
    "no-intercept": (BASE, {"intercept": False, "gamma": 0.0}, {1: FEATURES + GRAPH, 2: ["stop"]}),
    "three-stages": (BASE, {"stages": 3}, {1: ["edge"], 3: [*FEATURES, "edge"]}),
    "four-stages": (BASE, {"stages": 4, "refit": "gls"}, {4: ["stop"]}),
    "exact": (replace(BASE, q=10, n=12, exact=2, effects=1), {"stages": 1}, {1: GRAPH}),
    "constants": (replace(BASE, p=16, design="constants"), {}, {1: ["stop"], 2: ["stop"]}),
    "offset": (replace(BASE, units="offset"), {"stages": 1}, {1: FEATURES}),
    "two-by-two": (replace(BASE, p=2, q=2, signal=0.3), {}, {1: ["stop", "edge"]}),
    "one-covariate": (replace(BASE, p=1, q=1, signal=0.3), {}, {1: ["stop"]}),
    "many-rows": (replace(BASE, n=1100, p=5, q=2, signal=0.1), {"stages": 1}, {1: FEATURES}),
    "many-covariates": (
        replace(BASE, n=16, p=2100, q=1),
        {"stages": 1, "gamma": 0.8},
        {1: FEATURES},
    ),
    "most-rows": (
        replace(BASE, n=4200, p=3, q=1, signal=0.05),
        {"stages": 1, "max_features": 1},
        {1: ["covariate"]},
    ),
    "long-binomial": (
        Recipe(70, 1030, 1, effects=9, signal=3),
        {"stages": 1, "penalty": "binomial", "gamma": 0.9},
        {1: ["stop"]},
    ),
    "many-responses": (
        replace(BASE, n=30, p=2, q=35, errors="chain"),
        {"stages": 1},
        {1: ["edge"]},
    ),
    "max-features": (replace(BASE, q=5), {"max_features": 1}, {1: GRAPH, 2: ["covariate"]}),
}
FLOAT64_ONLY = ("exact", "offset", "four-stages", "many-rows", "most-rows", "many-responses")


def fit_on_line(recipe, options, t):
    try:
        return tascs_ref.fit(*create_data_on_line(recipe, t), **options)
    except tascs_ref.Refusal:
        return None


def get_final_selection(fit):
    return fit and (list(map(set, fit.supports)), set(fit.edges))


def find_first_difference(a, b):
    """Return the stage, and the kind of the first decision after which the sets differ."""
    for stage, (s, t) in enumerate(zip(a.stages, b.stages, strict=True), 1):
        paths = [(["covariate", "stop"], *pair) for pair in zip(s.paths, t.paths, strict=True)]
        scales = zip(s.graph.scales, t.graph.scales, strict=False)
        paths += [(["scale-choice", "scale-stop"], u.path, v.path) for u, v in scales]
        paths += [(["pair", "edge"], s.graph.path, t.graph.path)]
        for kinds, left_path, right_path in paths:
            if set(left_path.selected) != set(right_path.selected):
                u, v = next(
                    (u, v)
                    for u, v in zip_longest(left_path.steps, right_path.steps)
                    if (u.choice.candidate, u.accepted) != (v.choice.candidate, v.accepted)
                )
                return stage, kinds[u.choice.candidate == v.choice.candidate]
    return None


def iter_change_points(recipe, options):
    """Yield each t at which the final answer changes, with the stage and kind of decision."""
    grid = [(t, fit_on_line(recipe, options, t)) for t in np.linspace(0, 0.5, 11).tolist()]
    for (low, a), (high, b) in pairwise(grid):
        if get_final_selection(a) != get_final_selection(b):
            while high - low > 1e-14:
                middle = fit_on_line(recipe, options, t := (low + high) / 2)
                low, a, high, b = (
                    (t, middle, high, b)
                    if get_final_selection(middle) == get_final_selection(a)
                    else (low, a, t, middle)
                )
            if a and b:
                yield low, *find_first_difference(a, b)


def find_distance(recipe, options, t, dtype):
    """Return how far from t both sides have one correct answer each, and different ones."""
    judge = Judge(dtype, budget=500)

    def get_unique_answer(t_value):
        case = create_fit_case("", "", *create_data_on_line(recipe, t_value), **options)
        if judge.get_exclusion_reason(case):
            return None
        answers = {
            repr(b.result and [b.result.answer[name] for name in ("supports", "edges")])
            for b in judge.iter_answers(case)
        }
        return answers.pop() if len(answers) == 1 else None

    for d in 2.0 ** np.arange(-44 if dtype == "float64" else -16, -6):
        if (a := get_unique_answer(t - d)) and (b := get_unique_answer(t + d)) and a != b:
            safe_distance = DISTANCE_FACTOR * d
            return (
                safe_distance
                if (get_unique_answer(t - safe_distance), get_unique_answer(t + safe_distance))
                == (a, b)
                else None
            )
    return None


def main():
    points = json.loads(POINTS_PATH.read_text())
    for setting, (base, options, required_decisions) in SETTINGS.items():
        missing = {
            (stage, decision)
            for stage in required_decisions
            for decision in required_decisions[stage]
        }
        missing -= {(p["stage"], p["decision"]) for p in points if p["setting"] == setting}
        for seed in range(2000):
            recipe = replace(base, seed=seed)
            for t, stage, decision in iter_change_points(recipe, options) if missing else ():
                if (stage, decision) not in missing:
                    continue
                distances = {
                    d: find_distance(recipe, options, t, d) for d in ("float64", "float32")
                }
                if distances["float64"] and (distances["float32"] or setting in FLOAT64_ONLY):
                    missing.remove((stage, decision))
                    point = {"setting": setting, "stage": stage, "decision": decision, "t": t}
                    point["distance"] = {dtype: d for dtype, d in distances.items() if d}
                    points.append(point | {"recipe": asdict(recipe), "options": options})
        print(setting, f"lacks {missing}" if missing else "is complete", flush=True)
        POINTS_PATH.write_text("[\n" + ",\n".join(map(json.dumps, points)) + "\n]\n")


if __name__ == "__main__":
    main()
