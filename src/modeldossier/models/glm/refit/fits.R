# The fits -----------------------------------------------------------------------------------------

fit_with <- function(fitter, x, used, threshold, ...) {
  if (!is.character(family)) glmnet.control(epsnr = max(100 * threshold, 1e-15), mxitnr = 1000)
  control <- list(thresh = threshold, maxit = if (threshold < 1e-7) 1e6 else 1e5)
  if (packageVersion("glmnet") >= "5.0") control <- list(control = control)
  arguments <- list(
    # glmnet wants two columns, and passes over a constant one.
    x = if (ncol(x) == 1) cbind(x, 0) else x,
    y = y[used], family = family, weights = weights[used], alpha = model$alpha,
    offset = if (any(offset != 0)) offset[used],
    penalty.factor = rep_len(penalized, max(ncol(x), 2)),
    lower.limits = ifelse(signs > 0, 0, -Inf),
    upper.limits = ifelse(signs < 0, 0, Inf), ...
  )
  do.call(fitter, c(arguments, control, extras))
}
# At glmnet's default threshold a gamma or Tweedie curve is too rough to fix its minimum.
repeats_cv <- REPEATS_CV
cv <- if (repeats_cv) {
  fit_with(cv.glmnet, x_training, training, if (is.character(family)) 1e-7 else 1e-14,
           foldid = folds, standardize = scale_indicators)
} else {
  list(lambda = max(reported) * 2^(8:-8))
}

# The comparison -----------------------------------------------------------------------------------

gap_to <- function(theirs) {
  # A Cox model's intercept belongs to its baseline hazard, which is checked by itself.
  if (model$family == "cox") theirs[] <- c(ours[1], theirs[-length(theirs)])
  gap <- c(coefficients = max(abs(theirs - ours) * c(1, scaling$sds / scaling$divisor)) / unit)
  if (gap <= tolerance || model$lambda * (1 - model$alpha) > 0) return(gap)
  # Dependent terms let a lasso have several optima, with the same predictions and the same penalty.
  moved <- cbind(1, x) %*% (theirs - ours)
  if (ncol(moved) > 1) moved <- moved - rowMeans(moved)
  spent <- sum((abs(theirs) - abs(ours)) * c(0, penalized)) * (model$lambda > 0)
  apart <- max(abs(moved), abs(spent)) / unit
  if (apart <= tolerance / 10) c("another optimum" = apart) else gap
}
# The dossier's coefficients are the exact optimum, which glmnet nears as its threshold falls.
lambdas <- c(cv$lambda[cv$lambda > model$lambda * 1.001], model$lambda)
gap <- c(coefficients = Inf)
for (threshold in 10^-c(14, 17, 20, 23)) {
  fit <- fit_with(glmnet, x, TRUE, threshold, lambda = lambdas, standardize = FALSE)
  if (length(fit$lambda) < length(lambdas)) break
  gap <- gap_to(sapply(c(coef(fit)), function(b) c(b[, length(lambdas)], 0)[seq_len(nrow(ours))]))
  if (gap <= tolerance) break
}

if (gap > tolerance && length(fit$lambda) < length(lambdas)) {
  cat("glmnet did not converge at threshold", threshold, "so the gap below may be its own.\n")
}

gap[] <- max(gap, scoring_gap)

agrees <- TRUE
if (repeats_cv) {
  chosen <- c(cv$lambda.min, cv$lambda.1se)
  # Neighbouring lambdas differ by 4% or more.
  agrees <- abs(chosen - reported) / pmax(reported, 1e-300) <= 1e-3
  cat(sprintf("%-16s R %-14.8g dossier %-14.8g %s\n", names(reported), chosen, reported,
              ifelse(agrees, "agrees", "MISMATCH")), sep = "")
} else {
  cat("The choice of lambda is not checked: the dossier's folds chose their own terms, or used",
      "its quicker path for large tables. The fit at its lambda is checked.\n")
}
finish(c(gap, baseline = baseline_gap), agrees)
