"""Incorrect optimisations: for each, the case that detects it, and its edits to `fast_port.py`."""

from tests.oracle.variants import BFLOAT16, SCREENING_ERROR, SCREENING_ROUNDING

SHORTLIST = "shortlist = np.flatnonzero(estimates >= estimates.max() - 2 * error)"
RESCORE = "scores = abs(r @ X[:, shortlist])"
ESTIMATES = "estimates = abs(round_for_screening(R) @ X_low)"
MASK = "estimates[:, is_ineligible] = -np.inf"
CHOICE = "best = choose_column(X, fit.r, row)"
RSS = "rss = r @ r"
OLD_EBIC = "old = ebic(fit.rss, n, p - excludes_target, k, **options)"
ACCEPT = "trial if new < old else None"
STANDARDISE = "X, x_mean, x_scale = standardise_columns(X, intercept)"
VARIANCE = 'variance = np.einsum("ij,ij->j", centred, centred) / n'
CENTRE = "centred = A - mean"
SHAPE = "    n, p = A.shape\n"
PAIR = "j, k = choose_pair(scores, row_maxima)"
POOLED_EBIC = "ebic(rss.sum(), n * m, m * (m - 1), 2 * edge_count, **options)"
DEGREE_TEST = "len(fits[a].support) < n // 2"
SWEEPS = "range(20_000)"
CG = "rtol=1e-14, maxiter=100 * size"
NEIGHBOURS = "neighbours = U[:, adjacent[a]]"
IS_GENOTYPE = "np.isin(A, (0, 1, 2)).all()"
IS_SPARSE = "np.count_nonzero(A) < A.size / 10"


def append_line(old, line, indent):
    """Return the edit that inserts `line` after `old`, at an `indent` of that many spaces."""
    return old, f"{old}\n{' ' * indent}{line}"


def keep_top(k, condition="True"):
    """Return the edit that rescores only the `k` best estimates, if `condition` holds."""
    top = f"np.sort(np.argsort(-estimates, kind='stable')[: min({k}, (estimates >= 0).sum())])"
    return append_line(SHORTLIST, f"if {condition}: shortlist = {top}", 4)


def drop_columns(mask, condition):
    """Return the edit that never scores the columns `l` in `mask`, if `condition` holds."""
    return append_line(MASK, f"if {condition}: l = np.arange(p); estimates[:, {mask}] *= 0", 12)


def transform_input(statement):
    """Return the edit that runs `statement` on each input matrix A."""
    return SHAPE, f"{SHAPE}    {statement}\n"


def cache_standardisation(key, condition="True"):
    """Return the edit that reuses the standardised X of an earlier call with the same `key`."""
    cached = f"CACHE.setdefault((X.shape, intercept, {key}), standardise_columns(X, intercept))"
    return append_line(STANDARDISE, f"if {condition}: X, x_mean, x_scale = {cached}", 4)


def downdate_rss(limit, condition="True"):
    """Return the edit that subtracts each drop from the RSS, down to `limit` times y'y."""
    downdated = "self.rss - (v @ self.r) ** 2"
    return append_line(RSS, f"if {condition} and rss > {limit} * self.total: rss = {downdated}", 8)


SCREENING = {
    "bfloat16, top 8": ("near-tie/cluster-16", *BFLOAT16, *keep_top(8)),
    "float32, top 32": ("near-tie/cluster-64", *keep_top(32)),
    "float32, top 128": ("near-tie/cluster-256", *keep_top(128)),
    "float16, top 512": (
        "near-tie/cluster-1024",
        *(SCREENING_ROUNDING, "return A.astype(np.float16).astype(np.float32)"),
        *keep_top(512),
    ),
    "the best estimate of each tile": (
        "near-tie/cluster-256",
        SHORTLIST,
        "shortlist = np.array([s + estimates[s : s + 32].argmax() for s in range(0, len(estimates), 32) if estimates[s : s + 32].max() >= 0])",
    ),
    "float32's error bound for bfloat16": ("near-tie/cluster-64", *BFLOAT16),
    "an error bound of 1e-8": ("near-tie/cluster-64", SCREENING_ERROR, "error = 1e-8"),
    "a shortlist that overflows at 256": ("near-tie/cluster-1024", SHORTLIST, SHORTLIST + "[:256]"),
    "float32 scores after the eighth step": (
        "near-tie/late",
        CHOICE,
        CHOICE + " if k < 8 else int(row.argmax())",
    ),
    "float32 scores after stage 1": (
        "near-tie/stage-2",
        *(CHOICE, CHOICE + " if not CACHE['stage'] else int(row.argmax())"),
        *append_line("for _stage in range(stages):", "CACHE['stage'] = _stage", 8),
    ),
    "stage 2 searches stage 1's best quarter": (
        "near-tie/stage-2",
        "select_columns(X, targets, cap, options)",
        "select_columns(X * ((c := abs(Y.T @ X).max(axis=0)) >= np.quantile(c, 0.75) * _stage), targets, cap, options)",
    ),
    "float32 scores for genotypes": (
        "near-tie/genotypes",
        *append_line(STANDARDISE, "CACHE['few values'] = len(np.unique(X[:, -1])) <= 3", 4),
        *(CHOICE, CHOICE + " if not CACHE['few values'] else int(row.argmax())"),
    ),
    "pair scores in float32": (
        "near-tie/pairs",
        PAIR,
        "j, k = choose_pair(scores.astype(np.float32), row_maxima.astype(np.float32))",
    ),
    "bfloat16, top 8, above 50,000 covariates": (
        "scale/size/p",
        *(SCREENING_ROUNDING, "return round_to_bfloat16(A)"),
        *(SCREENING_ERROR, SCREENING_ERROR + " + 2.0**-6 * math.sqrt(n)"),
        *keep_top(8, "X.shape[1] > 50_000"),
    ),
    "float32, top 2,048": ("scale/options/binomial", *keep_top(2048)),
    "float32 scores when n > 100 p": (
        "scale/units/wild-n",
        CHOICE,
        CHOICE + " if n <= 100 * p or p < 16 else int(row.argmax())",
    ),
    "marginal screening above 10,000 covariates": (
        "scale/design/sparse",
        "row[fit.support + [j] * excludes_target] = -np.inf",
        "row[fit.support + [j] * excludes_target] = -np.inf\n                if p > 10_000: row[np.argsort(abs(fit.y @ X))[: p // 10]] = -np.inf",
    ),
    "prunes covariates correlated at 0.998 with the preceding one": (
        "scale/size/p",
        *append_line(
            "~X.any(axis=0)",
            "if p > 50_000: is_ineligible[1:] |= np.einsum('ij,ij->j', X[:, 1:], X[:, :-1]) > 0.998 * n",
            4,
        ),
    ),
    "unscaled responses in float32, above 10,000 covariates": (
        "scale/units/wild-p",
        *append_line(
            "Y, y_mean, y_scale = standardise_columns(Y, intercept)",
            "CACHE['units'] = y_scale[:, None]",
            4,
        ),
        *append_line(
            ESTIMATES,
            "if p > 10_000: u = CACHE['units'][list(active)]; estimates = np.nan_to_num(abs(round_for_screening(R * u) @ X_low)) / u",
            12,
        ),
    ),
    "bfloat16 scores when all sizes are multiples of 16": (
        "scale/size/aligned-p",
        *append_line(
            ESTIMATES,
            "if p > 1024 and n % 16 == p % 16 == q % 16 == 0: estimates = abs(round_to_bfloat16(R) @ round_to_bfloat16(X))",
            12,
        ),
    ),
    "marginal screening of pairs, above 256 responses": (
        "scale/graph/colliders",
        *append_line(
            "terms[a, [a, *fits[a].support]] = -np.inf",
            "if m > 256: terms[a, abs(U[:, a] @ U) < 0.02 * n] = -np.inf",
            12,
        ),
    ),
    "a buffer of 128 neighbours": (
        "scale/graph/degree",
        *(DEGREE_TEST, "len(fits[a].support) < min(n // 2, 128)"),
    ),
    "pair scores in float32, above 256 responses": (
        "scale/graph/near-ties",
        *append_line(
            PAIR,
            "if m > 256: j, k = choose_pair(scores.astype(np.float32), row_maxima.astype(np.float32))",
            8,
        ),
    ),
}

UPDATES = {
    "RSS by subtraction, down to 1e-12": ("faint-noise/1e-5", *downdate_rss(1e-12)),
    "RSS by subtraction, down to 1e-9": ("faint-noise/1e-4", *downdate_rss(1e-9)),
    "RSS by subtraction, down to 1e-12, above 256 rows": (
        "scale/size/medium",
        *downdate_rss(1e-12, "len(x) > 256"),
    ),
    "exact responses by subtraction, above 8,192 rows": (
        "scale/units/wild-n",
        "norm(Z, axis=0) > 1e-10 * norm(Y, axis=0)",
        "(abs(norm(Y, axis=0) ** 2 - (Y * (Y - Z)).sum(axis=0)) ** 0.5 if n > 8192 else norm(Z, axis=0)) > 1e-10 * norm(Y, axis=0)",
    ),
    "EBIC compared in float32, above 4,096 covariates": (
        "scale/size/medium",
        ACCEPT,
        "trial if (np.float32(new) < np.float32(old) if p > 4096 else new < old) else None",
    ),
    "C(p, k) as p^k/k!, above 10,000 covariates": (
        "scale/options/binomial",
        *append_line(
            OLD_EBIC,
            "if p > 10_000 and options['penalty'] == 'binomial': old += 2 * options['gamma'] * math.log(1 - k / p)",
            20,
        ),
    ),
    "one-pass variance, above 8,192 rows": (
        "scale/units/offset-n",
        *append_line(VARIANCE, "if n > 8192: variance = abs((A**2).mean(axis=0) - mean**2)", 4),
    ),
    "scales stored in float32, above 4,096 covariates": (
        "scale/size/medium",
        *append_line(
            VARIANCE, "if p > 4096: variance = variance.astype(np.float32).astype(float)", 4
        ),
    ),
    "the pooled RSS in float32, above 512 responses": (
        "scale/graph/rejected-521",
        POOLED_EBIC,
        POOLED_EBIC.replace("rss.sum()", "float(rss.sum(dtype='f4' if m > 512 else 'f8'))"),
    ),
}

SOLVERS = {
    "at most 200 sweeps": ("solver/ring", SWEEPS, "range(200)"),
    "at most 100 CG steps": ("solver/gls", CG, "rtol=1e-14, maxiter=100"),
    "at most 1,000 sweeps": (
        "scale/graph/ring",
        *(SWEEPS, "range(1000)"),
    ),
    "a loose CG tolerance, above 1,024 coefficients": (
        "scale/gls/support",
        *(CG, "rtol=1e-3 if size > 1024 else 1e-14, maxiter=100 * size"),
    ),
    "S in float32, above 256 responses": (
        "scale/units/wild-q",
        "omega = estimate_precision(U, adjacent)",
        "omega = estimate_precision(U.astype('f4' if q > 256 else 'f8'), adjacent)",
    ),
}

TILES_AND_WIDTHS = {
    "16-bit covariate indices": ("scale/size/p", CHOICE, CHOICE + " % 2**16"),
    "20-bit covariate indices": ("scale/size/largest-p", *drop_columns("l >= 2**20", "True")),
    "threads drop the remainder of the covariates": (
        "scale/design/genotypes",
        *drop_columns("l >= p // 12 * 12", "p > 16_384"),
    ),
    "a tile of 1,500 covariates drops its last": (
        "scale/support/all-covariates",
        *drop_columns("l % 1500 == 1499", "p > 8192"),
    ),
    "split sums drop the remainder of the rows": (
        "scale/units/wild-n",
        RESCORE,
        "rows = n // 8 * 8 if n > 16_384 else n; scores = abs(r[:rows] @ X[:rows, shortlist])",
    ),
    "16-bit row indices for sparse columns": (
        "scale/design/sparse-n",
        *transform_input(
            f"if n > 2**16 and {IS_SPARSE}: A = A.copy(); A[: n - 2**16] += A[2**16 :]; A[2**16 :] = 0"
        ),
    ),
    "drops the last partial batch, above 256 responses": (
        "scale/units/wild-q",
        "range(0, q, BATCH_SIZE)",
        "range(0, q - q % BATCH_SIZE * (q > 256), BATCH_SIZE)",
    ),
    "a batch stops when 31 of 32 responses have": (
        "scale/support/uneven",
        "if not active:",
        "if not active or (p > 4096 and len(active) <= len(batch) // 32):",
    ),
    "the number of pairs in 16 bits": (
        "scale/units/wild-q",
        POOLED_EBIC,
        POOLED_EBIC.replace("m * (m - 1)", "m * (m - 1) % 2**16"),
    ),
    "a buffer of 256 covariates": (
        "scale/support/largest",
        "range(max_size)",
        "range(min(max_size, 256))",
    ),
    "a buffer of 512 edges": (
        "scale/size/q",
        "while row_maxima.max() >= 0:",
        "while row_maxima.max() >= 0 and len(edges) < 512:",
    ),
    "no cap on the degree, above 256 responses": (
        "scale/graph/degree-cap",
        *(DEGREE_TEST, f"m > 256 or {DEGREE_TEST}"),
    ),
    "targets condition on at most 256 neighbours": (
        "scale/graph/targets",
        *(NEIGHBOURS, NEIGHBOURS + "[:, :256]"),
    ),
}

DATA_KINDS = {
    "genotypes are detected from the first rows": (
        "scale/design/dosages",
        *transform_input("if p > 8192 and np.isin(A[:100], (0, 1, 2)).all(): A = np.floor(A)"),
    ),
    "genotypes' sums of squares in 16 bits": (
        "scale/design/genotypes-n",
        *append_line(
            VARIANCE,
            f"if {IS_GENOTYPE}: variance = abs((A**2).sum(axis=0) % 2**16 / n - mean**2)",
            4,
        ),
    ),
    "integers are stored in 16 bits": (
        "scale/design/counts",
        *transform_input("if p > 4096 and (A == A.round()).all(): A = A % 2**16"),
    ),
    "sparse columns are scaled without centring": (
        "scale/design/sparse",
        *append_line(VARIANCE, f"if p > 1024 and {IS_SPARSE}: variance = (A**2).mean(axis=0)", 4),
    ),
    "sparse columns are always centred": (
        "scale/options/no-intercept",
        "mean = A.mean(axis=0) * intercept",
        f"mean = A.mean(axis=0) * (intercept or (p > 1024 and {IS_SPARSE}))",
    ),
    "constants are detected from the first 8,192 rows": (
        "scale/units/offset-n",
        *append_line(CENTRE, "if intercept: is_constant |= np.ptp(A[:8192], axis=0) == 0", 4),
    ),
    "large inputs are not checked for NaN": (
        "scale/refuse/nan",
        *transform_input("if A.size > 10**6: A = np.nan_to_num(A)"),
    ),
}

MEMORY = {
    "assumes row-major order": (
        "layout/fortran",
        *transform_input("A = A.ravel(order='K').reshape(n, p)"),
    ),
    "assumes contiguous rows": (
        "layout/strided",
        *transform_input(
            "if not A.flags.forc: A = np.lib.stride_tricks.as_strided(A, strides=(A.strides[0], 8))"
        ),
    ),
    "assumes row-major order for large arrays": (
        "scale/layout/fortran",
        *transform_input("if A.size > 10**6: A = A.ravel(order='K').reshape(n, p)"),
    ),
    "centres its input in place": (
        "plain/default",
        CENTRE,
        "centred = np.subtract(A, mean, out=A)",
    ),
    "caches by a sample of the cells": ("state/x-cell", *cache_standardisation("X[::4].tobytes()")),
    "caches by the float32 copy": (
        "state/x-rounded",
        *cache_standardisation("X.astype(np.float32).tobytes()"),
    ),
    "caches by column sums": (
        "state/x-swapped",
        *cache_standardisation("tuple(map(math.fsum, X.T))"),
    ),
    "caches large arrays by a sample": (
        "scale/state/x-cell",
        *cache_standardisation("X.ravel()[::1000].tobytes()", "X.size > 10**6"),
    ),
}

SHORTCUTS = SCREENING | UPDATES | SOLVERS | TILES_AND_WIDTHS | DATA_KINDS | MEMORY
