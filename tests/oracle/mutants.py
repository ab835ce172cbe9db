"""Incorrect implementations: for each, pairs of old and new text in `port.py`."""

from tests.oracle.variants import CONVERGENCE_TEST, FIRST_TIED, FLOAT32, QR

CONSTANT = "np.ptp(A, axis=0) <= 1e-13 * size if intercept else size == 0"
AUTO = "max(0, 1 - math.log(n) / (2.1 * math.log(p)))"
SCORES = "scores = np.abs(X.T @ r)"
SELECT = "select_columns(X, targets[:, j], p, max_size, options)"
CAP = "min(p, n // 2) if max_features is None else min(p, n - 2, max_features)"
SCALE_PATH = "U[:, j], m - 1, min(m - 1, n // 2), options)"
POOLED = "n * m, m * (m - 1), 2 * size, **options)"
PAIR_SCORES = "(C**2 + C.T**2) / n"
DEGREE_TEST = "adjacent.sum(axis=0) < n // 2"
GRAPH = "edges = select_graph(Z * inexact, **options)"
EXACT = "norm(Z, axis=0) > 1e-10 * norm(Y, axis=0)"
NEXT_TARGETS = "targets = conditional_targets(Y, Z * inexact, edges)"
SUBTRACT = "Y[:, j] - V_t @ solve_ols(V_t, Z[:, j])"
DEPENDENT_PAIR = "norm(trial[:, a]) ** 2 <= 1e-8 * norm(W[:, a]) ** 2"
MAXIMISE = "K = maximise_likelihood(S, edges)"
REFITTED = "Z = Y - X @ B  # Refitted."
PATTERN = "np.array([[j == k or k in list_neighbours(j, edges) for k in range(len(S))] for j in range(len(S))])"

PREPARE = {
    "accepts three rows": ("len(A) < 4", "len(A) < 3"),
    "refuses four rows": ("len(A) < 4", "len(A) < 5"),
    "accepts no columns": (" or A.shape[1] == 0", ""),
    "turns NaN into zero": (
        "    if not np.isfinite(A).all():",
        "    A = np.nan_to_num(A)\n    if False:",
    ),
    "truncates to the shorter matrix": (
        'raise ValueError("unequal rows")',
        "X, Y = X[: len(Y)], Y[: len(X)]",
    ),
    "no upper limit": ("(size > 1e100).any() or ", ""),
    "no lower limit": (" or ((size > 0) & (size < 1e-100)).any()", ""),
    "refuses at the upper limit": ("size > 1e100", "size >= 1e100"),
    "refuses any tiny entry": ("(size > 0) & (size < 1e-100)", "(A != 0) & (abs(A) < 1e-100)"),
    "refuses a zero column": ("(size > 0) & (size < 1e-100)", "size < 1e-100"),
    "accepts a negative γ": ("not 0 <= gamma < math.inf", "not gamma < math.inf"),
    "accepts γ = NaN": ("not 0 <= gamma < math.inf", "(gamma < 0 or gamma == math.inf)"),
    "accepts a negative max_features": ("max_features < 0", "False"),
    "constant only if exactly so": ("<= 1e-13 * size", "== 0"),
    "constant against max(x)": ("1e-13 * size", "1e-13 * A.max(axis=0)"),
    "constant at 1e-12": ("1e-13 * size", "1e-12 * size"),
    "constant by an absolute threshold": ("1e-13 * size", "1e-13"),
    "drops constants without an intercept": (CONSTANT, "np.ptp(A, axis=0) <= 1e-13 * size"),
    "always centres": ("A.mean(axis=0) * intercept", "A.mean(axis=0)"),
    "does not centre Y": ("centre_data(Y, intercept)", "centre_data(Y, False)"),
    "does not scale X": ("x_scale = compute_scales(X)", "x_scale = np.ones(X.shape[1])"),
    "scales X by its sd without an intercept": (
        "x_scale = compute_scales(X)",
        "x_scale = compute_scales(X - X.mean(axis=0))",
    ),
    "one-pass variance": (
        "x_scale = compute_scales(X)",
        "x_scale = np.sqrt(abs(((X + x_mean) ** 2).mean(axis=0) - x_mean**2)) + ~X.any(axis=0)",
    ),
    "adds 1e-12 to the scales": ("np.where(sd > 0, sd, 1)", "sd + 1e-12"),
    "constants do not count in p": (SELECT, SELECT.replace(" p,", " max(1, X.any(axis=0).sum()),")),
}

CRITERION = {
    "γ instead of 2γ": ("2 * gamma * M", "gamma * M"),
    "AIC's penalty": ("k * math.log(n) +", "2 * k +"),
    "n - 1 in the likelihood": ("n * math.log(rss / n)", "(n - 1) * math.log(rss / n)"),
    "unbiased variance": ("math.log(rss / n)", "math.log(rss / (n - k))"),
    "guards the logarithm": ("math.log(rss / n)", "math.log(rss / n + 1e-30)"),
    "auto γ with 2": ("2.1 * math", "2 * math"),
    "auto γ not clipped": (AUTO, "1 - math.log(n) / (2.1 * math.log(p))"),
    "auto γ is 1": (AUTO, "1"),
    "γ = 0 means auto": ('if gamma == "auto":', 'if gamma == "auto" or not gamma:'),
    "γ clipped to 1": ("2 * gamma * M", "2 * min(gamma, 1) * M"),
    "C(p, k) in 64 bits": ("math.comb(p, k)", "min(math.comb(p, k), 2**63)"),
    "always linear": ('penalty == "linear"', "True"),
    "always binomial": ('penalty == "linear"', "False"),
    "ln(p + 1)": ("k * math.log(p) if", "k * math.log(p + 1) if"),
    "the intercept counts in C(p, k)": ("math.comb(p, k)", "math.comb(p, min(p, k + 1))"),
    "C(p, k) as p^k/k!": ("math.log(math.comb(p, k))", "k * math.log(p) - math.lgamma(k + 1)"),
}

FEATURES = {
    "largest drop in RSS": (
        SCORES,
        SCORES + " / (norm(compute_residual(X[:, s], X), axis=0) + 1e-9)",
    ),
    "no absolute value": (SCORES, "scores = np.maximum(X.T @ r, 0)"),
    "scores the target, not the residual": (SCORES, "scores = np.abs(X.T @ y)"),
    "scores in float32": (
        SCORES,
        "scores = np.abs(X.T @ (r / norm(r))).astype(np.float32).astype(float)",
    ),
    "ties at 1e-8": (FIRST_TIED, "(1 - 1e-8) * scores.max())[0]"),
    "ties by an absolute threshold": (FIRST_TIED, "max(0, scores.max() - 1e-10))[0]"),
    "never the last covariate": (SCORES, SCORES + " * (np.arange(len(eligible)) < max(1, p - 1))"),
    "drops the last partial block": (
        SCORES,
        SCORES + " * (np.arange(len(eligible)) < (p // 256 * 256 or p))",
    ),
    "screens above 2,000 covariates": (
        SCORES,
        SCORES + "\n        if p > 2000:\n            scores[np.argsort(-abs(X.T @ y))[1000:]] = 0",
    ),
    "screens to n covariates": (
        SCORES,
        SCORES + "\n        scores[np.argsort(-abs(X.T @ y))[n:]] = 0",
    ),
    "scores the first 1,024 rows": (SCORES, "scores = np.abs(X[:1024].T @ r[:1024])"),
    "matching pursuit": (
        "compute_residual(X[:, [*s, best]], y)",
        "compute_residual(X[:, [best]], r)",
    ),
    "keeps the rejected covariate": ("break  # EBIC does not fall.", "return [*s, best]"),
    "tries the next after a rejection": ("break  # EBIC does not fall.", "continue"),
    "never empty": ("if new >= old:", "if new >= old and s:"),
    "EBIC must fall by 1e-6": ("if new >= old:", "if new >= old - 1e-6:"),
    "EBIC may rise by 1e-8": ("if new >= old:", "if new >= old + 1e-8:"),
    "RSS by subtraction": ("norm(r) > perfect", "y @ y - (y - r) @ (y - r) > perfect**2"),
    "perfect at 1e-9": ("perfect = 1e-10", "perfect = 1e-9"),
    "perfect at 1e-11": ("perfect = 1e-10", "perfect = 1e-11"),
    "perfect by an absolute threshold": ("1e-10 * norm(y)", "1e-10"),
    "EBIC judges a perfect fit too": ("if norm(after) > perfect:", "if norm(after) > 0:"),
    "skips a collinear winner": ("break  # Collinear.", "continue"),
    "collinear at 1e-6": ("1e-8 * norm(X[:, best])", "1e-6 * norm(X[:, best])"),
    "collinear at 1e-9": ("1e-8 * norm(X[:, best])", "1e-9 * norm(X[:, best])"),
    "cap rounded up": (CAP, CAP.replace("n // 2", "(n + 1) // 2")),
    "cap of (n - 1)/2": (CAP, CAP.replace("n // 2", "(n - 1) // 2")),
    "max_features cannot raise the cap": (CAP, CAP.replace("n - 2", "n // 2")),
    "hard cap n - 1": (CAP, CAP.replace("n - 2", "n - 1")),
    "hard cap n - 3": (CAP, CAP.replace("n - 2", "n - 3")),
    "max_features = 0 means none": (CAP, CAP.replace("max_features is None", "not max_features")),
    "one past the cap": ("len(s) < cap", "len(s) <= cap"),
    "max_features of p means none": (CAP, CAP.replace("is None", "is None or max_features >= p")),
    "a buffer of 64 covariates": ("len(s) < cap", "len(s) < min(cap, 64)"),
    "responses past 64 are ignored": (SELECT, SELECT + " * (j < 64)"),
    "p·q in the penalty": (SELECT, SELECT.replace(" p,", " p * q,")),
}

RESIDUALS = {
    "fits the target": ("solve_ols(X[:, s], Y[:, j])", "solve_ols(X[:, s], targets[:, j])"),
    "residuals of the target": ("Z = Y - X @ B\n", "Z = targets - X @ B\n"),
    "a ridge of 1e-10": (
        QR,
        "return np.linalg.solve(A.T @ A + 1e-10 * np.eye(A.shape[1]), A.T @ y)",
    ),
    "a pseudo-inverse cut at 1e-6": (QR, "return np.linalg.pinv(A, 1e-6) @ y"),
    "exact only if zero": (EXACT, "norm(Z, axis=0) > 0"),
    "exact at 1e-9": (EXACT, EXACT.replace("1e-10", "1e-9")),
    "exact against the uncentred response": (EXACT, EXACT.replace("(Y,", "(Y + y_mean,")),
    "once exact, always exact": (EXACT, f"({EXACT}) & (inexact if _stage else True)"),
    "exact decided in stage 1": (EXACT, f"inexact if _stage else {EXACT}"),
    "an exact response has precision 0": ("exact] = np.inf", "exact] = 0"),
}

GRAPHS = {
    "the graph of Y": (GRAPH, GRAPH.replace("Z *", "Y *")),
    "the graph of stage 1": (GRAPH, GRAPH.replace("= select", "= edges if _stage else select")),
    "the graph ignores γ": (GRAPH, GRAPH.replace("**options", "gamma='auto', penalty=penalty")),
    "the graph ignores the penalty": (
        GRAPH,
        GRAPH.replace("**options", "gamma=gamma, penalty='linear'"),
    ),
    "one auto γ for everything": (
        '{"gamma": gamma, "pen',
        f'{{"gamma": {AUTO} if gamma == "auto" and p > 1 else gamma, "pen',
    ),
    "no graph for two responses": ("if m < 2:", "if m < 3:"),
    "centres the residuals": ("U = Z[:, nodes] /", "Z = Z - Z.mean(axis=0)\n    U = Z[:, nodes] /"),
    "edges numbered without exact responses": ("(nodes[j], nodes[k])", "(j, k)"),
    "exact responses count in m": (
        POOLED,
        "n * Z.shape[1], Z.shape[1] * (Z.shape[1] - 1), 2 * size, **options)",
    ),
    "no scales": ("return tau2", "return 1"),
    "τ² instead of τ": ("return tau2", "return tau2**2"),
    "unbiased scales": ("return tau2", "return tau2 * n / (n - len(support))"),
    "scales with p = m": (SCALE_PATH, SCALE_PATH.replace("j], m - 1", "j], m")),
    "scales without the cap": (SCALE_PATH, SCALE_PATH.replace("n // 2", "n - 2")),
    "scales ignore γ": (SCALE_PATH, SCALE_PATH.replace("options", "options | {'gamma': 'auto'}")),
    "scales ignore the penalty": (
        SCALE_PATH,
        SCALE_PATH.replace("options", "options | {'penalty': 'linear'}"),
    ),
    "max_features limits the scales": (
        *(
            SCALE_PATH,
            SCALE_PATH.replace("min(m - 1, n // 2)", "get_max_size(n, m - 1, MAX_FEATURES)"),
        ),
        *(
            "    targets, history =",
            "    globals()['MAX_FEATURES'] = max_features\n    targets, history =",
        ),
    ),
    "max_features limits the degree": (
        *(DEGREE_TEST, "adjacent.sum(axis=0) < get_max_size(n, m, MAX_FEATURES)"),
        *(
            "    targets, history =",
            "    globals()['MAX_FEATURES'] = max_features\n    targets, history =",
        ),
    ),
    "no refusal of the scales": ("tau2 <= 1e-8", "tau2 <= 0"),
    "scales refused at 1e-7": ("tau2 <= 1e-8", "tau2 <= 1e-7"),
    "scales refused at 1e-9": ("tau2 <= 1e-8", "tau2 <= 1e-9"),
    "sum of absolute scores": (PAIR_SCORES, "abs(C) + abs(C.T)"),
    "larger of the two scores": (PAIR_SCORES, "np.maximum(C**2, C.T**2)"),
    "one end's score": (PAIR_SCORES, "C**2"),
    "scores against w": ("C = U.T @ R", "C = W.T @ R"),
    "stale pair scores": ("C = U.T @ R", "C = U.T @ W"),
    "updates one end": ("for a, b in (j, k), (k, j):", "for a, b in [(j, k)]:"),
    "projects on the new neighbour alone": (
        "compute_residual(U[:, [*t, b]], W[:, a])",
        "compute_residual(U[:, [b]], R[:, a])",
    ),
    "no cap on the degree": (DEGREE_TEST, "adjacent.sum(axis=0) < n"),
    "degree cap one too high": (DEGREE_TEST, DEGREE_TEST.replace("<", "<=")),
    "degree cap rounded up": (DEGREE_TEST, DEGREE_TEST.replace("n // 2", "n / 2")),
    "degree cap at both ends only": (
        "np.outer(below_cap, below_cap)",
        "np.logical_or.outer(below_cap, below_cap)",
    ),
    "stops at the first response at the degree cap": (
        "if not candidates.any():",
        "if not candidates.any() or not below_cap.all():",
    ),
    "at most 100 edges": (
        "if not candidates.any():",
        "if not candidates.any() or len(edges) == 100:",
    ),
    "at most 32 neighbours": (DEGREE_TEST, DEGREE_TEST.replace("n // 2", "min(n // 2, 32)")),
    "refuses any singular S": (
        "    W = U /",
        "    if m < n - 1 and np.linalg.matrix_rank(U) < m:\n        raise ValueError\n    W = U /",
    ),
    "at most m edges": ("if not candidates.any():", "if not candidates.any() or len(edges) == m:"),
    "an edge is one coefficient": (POOLED, POOLED.replace("2 * size", "size")),
    "pairs as the pooled p": (
        POOLED,
        POOLED.replace("m * (m - 1)", "max(2 * size, m * (m - 1) // 2)"),
    ),
    "m² as the pooled p": (POOLED, POOLED.replace("m * (m - 1)", "m * m")),
    "n as the pooled n": (POOLED, POOLED.replace("n * m", "n")),
    "tries the next pair after a rejection": (
        "break  # The pooled EBIC does not fall.",
        "adjacent[j, k] = True\n            continue",
    ),
    "no refusal of a pair": (DEPENDENT_PAIR, "False"),
    "a pair is refused at 1e-7": (DEPENDENT_PAIR, DEPENDENT_PAIR.replace("1e-8", "1e-7")),
    "a pair is refused at 1e-9": (DEPENDENT_PAIR, DEPENDENT_PAIR.replace("1e-8", "1e-9")),
    "a pair is refused against u": (DEPENDENT_PAIR, DEPENDENT_PAIR.replace("W[", "U[")),
    "a pair is refused at its first end": (DEPENDENT_PAIR, f"a == j and {DEPENDENT_PAIR}"),
    "a pair is refused at its second end": (DEPENDENT_PAIR, f"a == k and {DEPENDENT_PAIR}"),
    "a pair is refused only if EBIC accepts it": (
        *(DEPENDENT_PAIR, "False"),
        *(
            "        R, adjacent[j, k]",
            "        if (norm(trial, axis=0) <= 1e-4 * norm(W, axis=0)).any():\n            raise ValueError\n        R, adjacent[j, k]",
        ),
    ),
}

PRECISION = {
    "S divided by n - 1": ("K / np.outer(sd, sd)", "K / np.outer(sd, sd) * (1 - 1 / len(Z))"),
    "left on the correlation scale": ("K / np.outer(sd, sd)", "K"),
    "the masked inverse of S": (MAXIMISE, f"K = np.linalg.pinv(S) * {PATTERN}"),
    "the inverse of the masked S": (MAXIMISE, f"K = np.linalg.pinv(S * {PATTERN})"),
    "zeros that are not exact": (
        MAXIMISE,
        "K = np.linalg.inv(np.linalg.inv(maximise_likelihood(S, edges))) + 1e-20",
    ),
    "jitter on the diagonal": (
        MAXIMISE,
        "K = maximise_likelihood(S + 1e-9 * np.eye(len(S)), edges)",
    ),
    "one sweep": ("range(20_000)", "range(1)"),
    "a hundred sweeps": ("range(20_000)", "range(100)"),
    "sweeps to 1e-6": (CONVERGENCE_TEST, "<= 1e-6"),
    "sweeps to 1e-8": (CONVERGENCE_TEST, "<= 1e-8"),
    "no limit on the precision": ("K.diagonal().max() >= 1e8", "False"),
    "the precision is limited to 1e7": ("max() >= 1e8", "max() >= 1e7"),
    "the limit is in the data's units": ("K.diagonal().max()", "(K.diagonal() / sd**2).max()"),
}

GLS_AND_STAGES = {
    "GLS needs a second stage": ('refit == "gls"', 'refit == "gls" and stages > 1'),
    "GLS residuals are centred": (REFITTED, "Z = Y - X @ B\n            Z = Z - Z.mean(axis=0)"),
    "ξ by a pseudo-inverse of unscaled residuals": (
        SUBTRACT,
        "Y[:, j] - (N := Z[:, list_neighbours(j, edges)]) @ np.linalg.pinv(N) @ Z[:, j]",
    ),
    "a response with no edge keeps its old target": (
        NEXT_TARGETS,
        "targets = np.where([bool(list_neighbours(j, edges)) for j in range(q)], conditional_targets(Y, Z * inexact, edges), targets)",
    ),
    "at most five stages": ("range(stages)", "range(min(stages, 5))"),
    "GLS ignored": ('refit == "gls"', "False"),
    "GLS in the last stage only": ('refit == "gls"', 'refit == "gls" and _stage == stages - 1'),
    "GLS weighted by the covariance": (
        "precision[np.ix_(nodes, nodes)] /",
        "np.linalg.inv(precision[np.ix_(nodes, nodes)]) * np.outer(root, root) ** 2 /",
    ),
    "GLS by ten Jacobi passes": (
        "np.linalg.solve(gram, rhs)",
        "sum(np.linalg.matrix_power(np.eye(len(rows)) - gram / len(X), i) for i in range(10)) @ rhs / len(X)",
    ),
    "step 7 uses the least-squares Z": (REFITTED, "pass"),
    "the precision is refitted after GLS": (
        REFITTED,
        "Z = Y - X @ B\n            precision = estimate_precision(Z * inexact, edges)",
    ),
    "adds the neighbours' part": (SUBTRACT, SUBTRACT.replace(" - ", " + ")),
    "ξ fits y": (SUBTRACT, SUBTRACT.replace("Z[:, j]", "Y[:, j]")),
    "ξ from one neighbour at a time": (SUBTRACT, "Y[:, j] - V_t @ (V_t.T @ Z[:, j]) / len(Z)"),
    "ξ from the precision matrix": (
        NEXT_TARGETS,
        "targets = Y + Z @ np.nan_to_num((precision - np.diag(precision.diagonal())) / precision.diagonal())",
    ),
    "conditions on earlier neighbours only": (
        "V_t = V[:, list_neighbours(j, edges)]",
        "V_t = V[:, [k for k in list_neighbours(j, edges) if k < j]]",
    ),
    "conditions on Y": (NEXT_TARGETS, NEXT_TARGETS.replace("Z *", "Y *")),
    "targets accumulate": (NEXT_TARGETS, NEXT_TARGETS.replace("(Y,", "(targets,")),
    "stage 2 keeps stage 1's covariates": (
        SELECT,
        f"list(dict.fromkeys((history[-1]['supports'][j] if history else []) + {SELECT}))",
    ),
    "max_features in stage 1 only": (
        NEXT_TARGETS,
        NEXT_TARGETS + "\n        max_size = get_max_size(n, p, None)",
    ),
    "one stage": ("range(stages)", "range(1)"),
    "at most two stages": ("range(stages)", "range(min(stages, 2))"),
    "at most three stages": ("range(stages)", "range(min(stages, 3))"),
    "always two stages or more": ("range(stages)", "range(max(stages, 2))"),
    "stops when the graph repeats": (
        NEXT_TARGETS,
        NEXT_TARGETS + "\n        if _stage and history[-2]['edges'] == edges:\n            break",
    ),
}

ANSWER = {
    "coefficients of the scaled X": ("B / x_scale[:, None]", "B"),
    "the intercept is the mean": ("y_mean - x_mean @ coef", "y_mean"),
    "coefficients transposed": ('"coef": coef', '"coef": coef.T'),
    "coefficients to ten digits": (
        "B / x_scale[:, None]",
        "np.vectorize(lambda b: float(f'{b:.10g}'))(B / x_scale[:, None])",
    ),
    "tiny coefficients are zeroed": (
        "B / x_scale[:, None]",
        "B / x_scale[:, None] * (abs(B) > 1e-12 * x_scale[:, None])",
    ),
    "indices from 1": (
        '{"supports": supports,',
        '{"supports": [np.add(s, 1) for s in supports],',
    ),
    "edges in both directions": ('"edges": edges}', '"edges": edges + [e[::-1] for e in edges]}'),
    "float32 throughout": FLOAT32,
    "scales cached by shape": (
        "x_scale = compute_scales(X)",
        "x_scale = globals().setdefault(str(X.shape), compute_scales(X))",
    ),
}

MUTANTS = PREPARE | CRITERION | FEATURES | RESIDUALS | GRAPHS | PRECISION | GLS_AND_STAGES | ANSWER
