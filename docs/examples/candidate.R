# TASCs in base R, as a candidate for tascs-ref. Only the JSON needs a package, jsonlite.
#
#   tascs-ref check --strict -- Rscript docs/examples/candidate.R
#
# Numbers such as 2.3 are the rules of docs/method.md. Indices count from 1, as usual in R,
# until the last section converts them for docs/protocol.md. The protocol does not judge the
# text of a refusal, so these refusals do not name the responses.

raise_refusal <- function(...) stop(errorCondition(paste(...), class = "refusal"))
sum_squares <- function(x) sum(x^2)
scale_columns <- function(A, by) A * rep(by, each = nrow(A))
compute_scales <- function(A) ifelse(colSums(A^2) > 0, sqrt(colMeans(A^2)), 1)
standardise_columns <- function(A) scale_columns(A, 1 / compute_scales(A))
list_neighbours <- function(edges, j) c(edges[edges[, 2] == j, 1], edges[edges[, 1] == j, 2])

# The method has its own rule for collinearity, so qr() must not drop columns by another.
factorise_qr <- function(A, columns) qr(A[, columns, drop = FALSE], tol = 0)
compute_residual <- function(A, columns, y) qr.resid(factorise_qr(A, columns), y)

# 0. Prepare ---------------------------------------------------------------------------------------

is_number_at_least <- function(x, minimum) {
  is.numeric(x) && length(x) == 1 && is.finite(x) && x >= minimum
}
is_integer_at_least <- function(x, minimum) is_number_at_least(x, minimum) && x == floor(x)

validate_options <- function(options) {
  for (name in names(options)) {
    value <- options[[name]]
    valid <- switch(name,
      gamma = identical(value, "auto") || is_number_at_least(value, 0),
      penalty = identical(value, "linear") || identical(value, "binomial"),
      stages = is_integer_at_least(value, 1),
      refit = identical(value, "ols") || identical(value, "gls"),
      max_features = is.null(value) || is_integer_at_least(value, 0),
      intercept = isTRUE(value) || isFALSE(value)
    )
    if (!valid) raise_refusal("invalid", name)
  }
}

centre_columns <- function(A, intercept) {
  if (nrow(A) < 4 || ncol(A) == 0) raise_refusal("need at least 4 rows and 1 column")
  if (!all(is.finite(A))) raise_refusal("a value is not finite")
  size <- apply(abs(A), 2, max)
  out_of_range <- size > 1e100 | (size > 0 & size < 1e-100)
  if (any(out_of_range)) raise_refusal("a column is too large or too small")
  if (!intercept) return(A)
  constant <- apply(A, 2, max) - apply(A, 2, min) <= 1e-13 * size
  A[, constant] <- 0
  # The second pass removes the rounding error of the first mean, which grows with the offset.
  for (pass in 1:2) A <- sweep(A, 2, colMeans(A))
  A
}

prepare_data <- function(X, Y, intercept) {
  if (nrow(X) != nrow(Y)) raise_refusal("X and Y have different numbers of rows")
  X <- centre_columns(X, intercept)
  list(X = standardise_columns(X), Y = centre_columns(Y, intercept), scales = compute_scales(X))
}

# 1. The criterion ---------------------------------------------------------------------------------

ebic <- function(rss, n, p, k, options) {
  gamma <- options$gamma
  if (identical(gamma, "auto")) gamma <- if (p == 1) 0 else max(0, 1 - log(n) / (2.1 * log(p)))
  log_model_count <- if (options$penalty == "linear") k * log(p) else lchoose(p, k)
  n * log(rss / n) + k * log(n) + 2 * gamma * log_model_count
}

# 2. Select covariates -----------------------------------------------------------------------------

choose_best <- function(scores) which(scores >= (1 - 1e-10) * max(scores))[1]
is_perfect <- function(r, y) sum_squares(r) <= 1e-20 * sum_squares(y)
is_collinear <- function(X, s, l) {
  sum_squares(compute_residual(X, s, X[, l])) <= 1e-16 * sum_squares(X[, l])
}

select_features <- function(X, y, options, max_features = NULL) {
  n <- nrow(X)
  p <- ncol(X)
  cap <- if (is.null(max_features)) min(p, n %/% 2) else min(p, n - 2, max_features)
  compute_ebic <- function(r, k) ebic(sum_squares(r), n, p, k, options)
  eligible <- which(colSums(X^2) > 0)
  s <- integer()
  r <- y
  while (!is_perfect(r, y) && length(s) < cap && length(eligible) > 0) {
    l <- eligible[choose_best(abs(crossprod(X, r))[eligible])]
    if (is_collinear(X, s, l)) break
    r_next <- compute_residual(X, c(s, l), y)
    decreases <- compute_ebic(r_next, length(s) + 1) < compute_ebic(r, length(s))
    if (!decreases && !is_perfect(r_next, y)) break
    s <- c(s, l)
    r <- r_next
    eligible <- setdiff(eligible, l)
  }
  s
}

# 3. Residuals -------------------------------------------------------------------------------------

# From here on, an all-zero column of Z marks an exact response.
find_inexact <- function(Z) which(colSums(Z != 0) > 0)

regress_responses <- function(X, Y, supports) {
  B <- matrix(0, ncol(X), ncol(Y))
  Z <- Y
  for (j in seq_along(supports)) {
    basis <- factorise_qr(X, supports[[j]])
    B[supports[[j]], j] <- qr.coef(basis, Y[, j])
    Z[, j] <- qr.resid(basis, Y[, j])
    if (is_perfect(Z[, j], Y[, j])) Z[, j] <- 0
  }
  list(B = B, Z = Z)
}

# 4. Select the graph ------------------------------------------------------------------------------

estimate_scale <- function(j, U, options) {
  others <- U[, -j, drop = FALSE]
  variance <- mean(compute_residual(others, select_features(others, U[, j], options), U[, j])^2)
  if (variance <= 1e-8) raise_refusal("the residuals are linearly dependent (4.2)")
  sqrt(variance)
}

compute_trial_residual <- function(U, W, edges, j, k) {
  neighbours <- list_neighbours(edges, j)
  r <- compute_residual(U, c(neighbours, k), W[, j])
  dependent <- is_collinear(U, neighbours, k) || sum_squares(r) <= 1e-8 * sum_squares(W[, j])
  if (dependent) raise_refusal("the residuals are linearly dependent (4.4)")
  r
}

select_pairs <- function(U, W, options) {
  n <- nrow(U)
  m <- ncol(U)
  compute_ebic <- function(R, size) ebic(sum_squares(R), n * m, m * (m - 1), 2 * size, options)
  candidates <- t(combn(m, 2))
  edges <- matrix(0L, 0, 2)
  R <- W
  products <- crossprod(U, R)
  while (nrow(candidates) > 0) {
    pair <- candidates[choose_best((products^2 + t(products^2))[candidates] / n), ]
    R_next <- R
    R_next[, pair[1]] <- compute_trial_residual(U, W, edges, pair[1], pair[2])
    R_next[, pair[2]] <- compute_trial_residual(U, W, edges, pair[2], pair[1])
    if (compute_ebic(R_next, nrow(edges) + 1) >= compute_ebic(R, nrow(edges))) break
    edges <- rbind(edges, pair, deparse.level = 0)
    R <- R_next
    products[, pair] <- crossprod(U, R[, pair])
    at_cap <- tabulate(edges, m) >= n %/% 2
    is_selected <- candidates[, 1] == pair[1] & candidates[, 2] == pair[2]
    ineligible <- is_selected | at_cap[candidates[, 1]] | at_cap[candidates[, 2]]
    candidates <- candidates[!ineligible, , drop = FALSE]
  }
  edges
}

select_graph <- function(Z, options) {
  nodes <- find_inexact(Z)
  if (length(nodes) < 2) return(matrix(0L, 0, 2))
  U <- standardise_columns(Z[, nodes])
  tau <- vapply(seq_along(nodes), estimate_scale, numeric(1), U, options)
  matrix(nodes[select_pairs(U, scale_columns(U, 1 / tau), options)], ncol = 2)
}

# 5. The precision matrix --------------------------------------------------------------------------

# Newton's step is solved as least squares, whitened by K, so the condition number is not squared.
compute_newton_step <- function(K, U, free) {
  root <- chol(K)
  L <- backsolve(root, diag(ncol(K)))
  whiten_entry <- function(j, k) L[j, ] %o% L[k, ] + L[k, ] %o% L[j, ]
  discrepancy <- diag(ncol(K)) - crossprod(U %*% t(root)) / nrow(U)
  basis <- qr(mapply(whiten_entry, free[, 1], free[, 2]), tol = 0)
  half <- replace(0 * K, free, qr.coef(basis, c(discrepancy)))
  list(change = half + t(half), size = sqrt(sum_squares(qr.fitted(basis, c(discrepancy)))))
}

# Damping keeps K positive definite. If there is no estimate, K grows without bound.
maximise_likelihood <- function(U, edges) {
  K <- diag(ncol(U))
  free <- rbind(which(K == 1, arr.ind = TRUE), edges)
  while (max(K) < 1e10) {
    step <- compute_newton_step(K, U, free)
    K <- K + step$change / (1 + step$size)
    # Convergence is quadratic, down to a rounding error that grows with K.
    if (step$size < 1e-8 + 100 * .Machine$double.eps * max(K)) break
  }
  if (max(K) >= 1e8) raise_refusal("the residuals are linearly dependent (5)")
  K
}

# Each connected component is an independent problem, which keeps Newton's steps small.
estimate_precision <- function(Z, edges) {
  component <- seq_len(ncol(Z))
  for (i in seq_len(nrow(edges))) {
    component[component == component[edges[i, 2]]] <- component[edges[i, 1]]
  }
  K <- diag(Inf, ncol(Z))
  for (block in split(find_inexact(Z), component[find_inexact(Z)])) {
    block_edges <- matrix(match(edges[edges[, 1] %in% block, ], block), ncol = 2)
    U <- standardise_columns(Z[, block, drop = FALSE])
    K[block, block] <- maximise_likelihood(U, block_edges)
  }
  K / tcrossprod(compute_scales(Z))
}

# 6. The GLS refit ---------------------------------------------------------------------------------

refit_gls <- function(X, ols, supports, precision) {
  nodes <- find_inexact(ols$Z)
  columns <- rep(nodes, lengths(supports[nodes]))
  if (length(columns) == 0) return(ols)
  # Solving for the shift from least squares, in orthonormal bases, avoids the conditioning of X.
  bases <- lapply(supports, factorise_qr, A = X)
  Q <- do.call(cbind, lapply(bases[nodes], qr.Q))
  gram <- crossprod(Q) * precision[columns, columns]
  weighted <- ols$Z[, nodes, drop = FALSE] %*% precision[nodes, columns, drop = FALSE]
  gradient <- colSums(Q * weighted)
  root <- chol(gram)
  step <- backsolve(root, backsolve(root, gradient, transpose = TRUE))
  gls <- ols
  for (j in unique(columns)) {
    shift <- Q[, columns == j, drop = FALSE] %*% step[columns == j]
    gls$B[supports[[j]], j] <- ols$B[supports[[j]], j] + qr.coef(bases[[j]], shift)
    gls$Z[, j] <- ols$Z[, j] - shift
  }
  gls
}

# 7. Stages ----------------------------------------------------------------------------------------

conditional_targets <- function(Y, Z, edges) {
  for (j in unique(c(edges))) {
    Y[, j] <- Y[, j] - qr.fitted(factorise_qr(Z, list_neighbours(edges, j)), Z[, j])
  }
  Y
}

run_stage <- function(X, Y, targets, options) {
  select_support <- function(y) select_features(X, y, options, options$max_features)
  supports <- apply(targets, 2, select_support, simplify = FALSE)
  model <- regress_responses(X, Y, supports)
  edges <- select_graph(model$Z, options)
  precision <- estimate_precision(model$Z, edges)
  if (options$refit == "gls") model <- refit_gls(X, model, supports, precision)
  c(model, list(supports = supports, edges = edges, precision = precision))
}

fit <- function(X, Y, options) {
  data <- prepare_data(X, Y, options$intercept)
  stages <- list()
  for (i in seq_len(options$stages)) {
    targets <- if (i == 1) data$Y else conditional_targets(data$Y, last$Z, last$edges)
    last <- stages[[i]] <- run_stage(data$X, data$Y, targets, options)
  }
  coef <- last$B / data$scales
  intercept <- if (options$intercept) colMeans(Y) - drop(colMeans(X) %*% coef) else rep(0, ncol(Y))
  list(stages = stages, coef = coef, intercept = intercept, precision = last$precision)
}

# The protocol -------------------------------------------------------------------------------------

# One value at a time, since unlist() would round every number to a string if one were "NaN".
read_vector <- function(values) vapply(values, as.numeric, numeric(1))
read_matrix <- function(rows) {
  matrix(read_vector(unlist(rows, recursive = FALSE)), nrow = length(rows), byrow = TRUE)
}
read_edges <- function(pairs) matrix(as.integer(unlist(pairs)) + 1L, ncol = 2, byrow = TRUE)

# jsonlite rounds numbers, so they are written here and passed through verbatim.
mark_as_json <- function(text) structure(text, class = "json")
format_numbers <- function(x) {
  sub("(-?Infinity|NaN)", '"\\1"', sub("Inf", "Infinity", sprintf("%.17g", x)))
}
write_vector <- function(x) mark_as_json(paste0("[", paste(format_numbers(x), collapse = ","), "]"))
write_matrix <- function(A) lapply(seq_len(nrow(A)), function(i) write_vector(A[i, ]))
write_indices <- function(indices) write_vector(indices - 1)
write_stage <- function(stage) {
  list(supports = lapply(stage$supports, write_indices), edges = write_matrix(stage$edges - 1))
}

handlers <- list(
  fit = function(data, options) {
    result <- fit(read_matrix(data$X), read_matrix(data$Y), options)
    stages <- lapply(result$stages, write_stage)
    c(stages[[length(stages)]], list(
      coef = write_matrix(result$coef), intercept = write_vector(result$intercept),
      precision = write_matrix(result$precision), stages = stages
    ))
  },
  ebic = function(data, options) {
    mark_as_json(format_numbers(ebic(as.numeric(data$rss), data$n, data$p, data$k, options)))
  },
  select_features = function(data, options) {
    data <- prepare_data(read_matrix(data$X), cbind(read_vector(data$y)), options$intercept)
    write_indices(select_features(data$X, data$Y[, 1], options, options$max_features))
  },
  select_graph = function(data, options) {
    write_matrix(select_graph(read_matrix(data$Z), options) - 1)
  },
  estimate_precision = function(data, options) {
    write_matrix(estimate_precision(read_matrix(data$Z), read_edges(data$edges)))
  },
  conditional_targets = function(data, options) {
    Y <- read_matrix(data$Y)
    write_matrix(conditional_targets(Y, read_matrix(data$Z), read_edges(data$edges)))
  }
)

create_reply <- function(request) {
  if (!is.null(request$protocol)) return(list(protocol = 1, functions = names(handlers)))
  outcome <- tryCatch(
    {
      validate_options(request$options)
      list(answer = handlers[[request[["function"]]]](request$data, request$options))
    },
    refusal = function(e) list(refused = conditionMessage(e)),
    error = function(e) list(error = conditionMessage(e))
  )
  c(list(id = request$id), outcome)
}

input <- file("stdin", open = "r")
while (length(line <- readLines(input, n = 1)) > 0) {
  reply <- create_reply(jsonlite::parse_json(line))
  writeLines(jsonlite::toJSON(reply, auto_unbox = TRUE, json_verbatim = TRUE))
  flush(stdout())
}
