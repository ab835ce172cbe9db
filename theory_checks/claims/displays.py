"""The deterministic identities and inequalities of the proofs.

Claim: each identity and inequality below holds for every X, β and e.
Design: Hypothesis draws instances with n = 30, from orthogonal to strongly mixed.
Rule: no counterexample, up to rounding.
Control: each statement again, with a constant or a term altered, on an instance that refutes it.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

import tascs_ref
from theory_checks.context import CheckContext
from theory_checks.designs import run_fixed_steps
from theory_checks.instances import INSTANCES, Instance, N, P, is_at_most, is_close


def holds_selection_rule(instance: Instance, is_negative_control: bool) -> bool:
    """Each step takes the largest |γ̂(l, s)|. Control: the largest γ̂, with its sign."""
    y = instance.mu + instance.e
    path = run_fixed_steps(instance.X, y[:, None], [instance.p0])[0].selected
    products = [instance.compute_residual(path[:k], y) @ instance.X for k in range(len(path))]
    scores = np.array(products) if is_negative_control else np.abs(products)
    return all(is_close(row[chosen], row.max()) for row, chosen in zip(scores, path, strict=True))


def holds_true_score_bound(instance: Instance, is_negative_control: bool) -> bool:
    """(3): some missing true covariate has |γ(l, s)| ≥ λ_min·min|β|. Control: 1% more."""
    best_score = instance.compute_scores(instance.s, instance.mu)[: instance.p0].max()
    return is_at_most((1 + 0.01 * is_negative_control) * instance.signal_bound, best_score)


def holds_rss_decrease_bound(instance: Instance, is_negative_control: bool) -> bool:
    """(7): the best true covariate lowers Δ(s, μ) by n(λ_min·min|β|)² or more. Control: 1% more."""
    delta, s, mu = instance.compute_delta, instance.s, instance.mu
    best_index = int(instance.compute_scores(s, mu)[: instance.p0].argmax())
    decrease = delta(s, mu) - delta((*s, best_index), mu)
    return is_at_most((1 + 0.01 * is_negative_control) * N * instance.signal_bound**2, decrease)


def holds_rss_expansion(instance: Instance, is_negative_control: bool) -> bool:
    """(10): RSS = Δ(μ) + Δ(e) + 2Δ(μ, e) ≤ (√Δ(μ) + √Δ(e))². Control: no cross term."""
    delta, s, mu, e = instance.compute_delta, instance.s, instance.mu, instance.e
    signal, noise, cross, rss = delta(s, mu), delta(s, e), delta(s, mu, e), delta(s, mu + e)
    is_bounded = is_at_most(rss, signal + noise + 2 * math.sqrt(signal * noise))
    return is_bounded and is_close(rss, signal + noise + 2 * cross * (not is_negative_control))


def holds_signal_bound(instance: Instance, is_negative_control: bool) -> bool:
    """(6), (11): Δ(s, μ) ≤ C·n·p0², and √RSS ≤ √(C·n)·p0 + ‖e‖, for C = max β². Control: C = 1."""
    root = math.sqrt(N) * instance.p0 * (1 if is_negative_control else np.abs(instance.beta).max())
    rss = instance.compute_delta(instance.s, instance.mu + instance.e)
    signal = instance.compute_delta(instance.s, instance.mu)
    return is_at_most(signal, root**2) and is_at_most(rss, (root + math.hypot(*instance.e)) ** 2)


def holds_ebic_difference(instance: Instance, is_negative_control: bool) -> bool:
    """D_jk = n ln(1 + ΔRSS/RSS) - (ln n + 2γ ln p). Control: γ in place of 2γ."""
    k, y = len(instance.s), instance.mu + instance.e
    before = instance.compute_delta(instance.s, y)
    after = instance.compute_delta((*instance.s, k), y)
    ebic = partial(tascs_ref.ebic, n=N, p=P, gamma=1.5)
    penalty = math.log(N) + (1 if is_negative_control else 2) * 1.5 * math.log(P)
    actual = ebic(before, k=k) - ebic(after, k=k + 1)
    return is_close(actual, N * math.log1p((before - after) / after) - penalty)


def holds_overfitting_bound(instance: Instance, is_negative_control: bool) -> bool:
    """Case II: -T_1 ≤ n·χ²/(Δ(s0, e) - χ²), where χ² needs only e. Control: over Δ(s0, e)."""
    delta, e, y = instance.compute_delta, instance.e, instance.mu + instance.e
    support, superset = tuple(range(instance.p0)), tuple(range(P))
    chi2 = delta(support, e) - delta(superset, e)
    gain = N * math.log(delta(support, y) / delta(superset, y))
    return is_at_most(gain, N * chi2 / (delta(support, e) - chi2 * (not is_negative_control)))


def holds_residual_product(instance: Instance, is_negative_control: bool) -> bool:
    """Lemma 1: z_j'z_k = e_j'e_k - e_j'H_k e_k - e_j'H_j e_k + e_j'H_j H_k e_k. Control: a sign."""
    s, t, e, f = tuple(range(instance.p0)), (P - 2, P - 1), instance.e, instance.e[::-1]
    z_j = instance.compute_residual(s, instance.mu + e)
    z_k = instance.compute_residual(t, instance.X[:, -1] + f)
    He, Hf = e - instance.compute_residual(s, e), f - instance.compute_residual(t, f)
    sign = -1 if is_negative_control else 1
    return is_close(float(z_j @ z_k), float(e @ f - e @ Hf - He @ f + sign * He @ Hf))


CORRELATED_INSTANCE = Instance(mixing=1.0, dispersion=5.0)
COUNTEREXAMPLES: dict[Callable[..., bool], Instance] = {
    holds_selection_rule: CORRELATED_INSTANCE,
    holds_true_score_bound: Instance(),
    holds_rss_decrease_bound: Instance(),
    holds_rss_expansion: CORRELATED_INSTANCE,
    holds_signal_bound: CORRELATED_INSTANCE,
    holds_ebic_difference: CORRELATED_INSTANCE,
    holds_overfitting_bound: CORRELATED_INSTANCE,
    holds_residual_product: CORRELATED_INSTANCE,
}


def run_check(context: CheckContext) -> None:
    for predicate, counterexample in COUNTEREXAMPLES.items():
        statement, _, modification = str(predicate.__doc__).partition(" Control: ")
        context.check_property(statement, partial(predicate, is_negative_control=False), INSTANCES)
        context.check_counterexample(
            f"Negative control: {modification}",
            partial(predicate, is_negative_control=True),
            counterexample,
        )
