"""The text of `Fit.explain`."""

from tascs_ref.analysis.names import list_covariate_names, list_response_names, resolve_index
from tascs_ref.core.trace import Path, Step, Stop
from tascs_ref.preprocessing.results import PreprocessedFit
from tascs_ref.runtime.text import DisplayText, escape_unprintable, format_count


def explain_selection(
    fit: PreprocessedFit, response: int | str, covariate: int | str
) -> DisplayText:
    """Return why each stage did or did not select `covariate` for `response`."""
    covariate_names, response_names = list_covariate_names(fit), list_response_names(fit)
    j = resolve_index("response", response, response_names)
    i = resolve_index("covariate", covariate, covariate_names)
    x, y = map(escape_unprintable, (covariate_names[i], response_names[j]))
    if i in fit.constant:
        reason = "is constant after adjustment" if fit.adjustment else "is constant"
        return DisplayText(f"{x} was not selected for {y}: it {reason}, so it was never eligible.")

    if i in fit.supports[j]:
        lines = [f"{x} was selected for {y}, with coefficient {fit.coef[i, j]:+.4g}."]
    else:
        lines = [f"{x} was not selected for {y}."]
    neighbours: list[str] = []
    for t, stage in enumerate(fit.stages, 1):
        condition = f" (given the residuals of {', '.join(neighbours)})" if neighbours else ""
        lines.append(f"Stage {t}{condition}: {_describe_path(stage.paths[j], i, covariate_names)}")
        neighbours = [response_names[b if a == j else a] for a, b in stage.edges if j in (a, b)]
    return DisplayText(escape_unprintable("\n".join(lines)))


def _describe_path(path: Path[int], covariate: int, names: list[str]) -> str:
    if path.stop is Stop.CUSTOM:
        outcome = "selected" if covariate in path.selected else "did not select"
        return f"a custom selector {outcome} it."
    if not path.steps:
        return f"no covariate was tried, because {_describe_stop(path, names)}."

    rankings = []
    for number, step in enumerate(path.steps, 1):
        choice, winner = step.choice, names[step.choice.candidate]
        if choice.candidate == covariate:
            margin, decision = _describe_margin(step, names), _describe_decision(step, path)
            return f"it {margin} at step {number}, {decision}."
        if covariate in choice.ties:
            rankings.append(f"At step {number} it tied with {winner}, whose index is lower.")
        elif choice.runner_up == covariate:
            rankings.append(f"At step {number} it was {choice.margin:.2%} behind {winner}.")
    ranking = " ".join(rankings) or "At no step was it first or second."
    return (
        f"it was never the candidate. {ranking} The path ended with "
        f"{format_count(len(path.selected), 'covariate')}, because {_describe_stop(path, names)}."
    )


def _describe_margin(step: Step[int], names: list[str]) -> str:
    choice = step.choice
    if choice.runner_up is None:
        return "was the only eligible covariate"
    if choice.ties:
        return f"won a tie with {', '.join(names[i] for i in choice.ties)} by its lower index"
    return f"had the largest score |x'r|, {choice.margin:.2%} ahead of {names[choice.runner_up]},"


def _describe_decision(step: Step[int], path: Path[int]) -> str:
    if step.ebic_after is None:
        return "but was collinear with the covariates already selected"
    criterion = "the custom criterion" if path.gamma is None else "EBIC"
    change = f"from {step.ebic_before:.2f} to {step.ebic_after:.2f}"
    if not step.accepted:
        return f"but did not lower {criterion}, which would have gone {change}"
    if step.ebic_after < step.ebic_before:
        return f"and entered, as it lowered {criterion} {change}"
    return "and entered, as it made the fit perfect"


def _describe_stop(path: Path[int], names: list[str]) -> str:
    if path.stop in (Stop.EBIC, Stop.COLLINEAR):
        last_step = path.steps[-1]
        return (
            f"{names[last_step.choice.candidate]} came next {_describe_decision(last_step, path)}"
        )
    return {
        Stop.PERFECT_FIT: "the fit was perfect",
        Stop.CAP: "the cap was reached",
        Stop.NO_CANDIDATE: "no covariate was still eligible",
    }[path.stop]
