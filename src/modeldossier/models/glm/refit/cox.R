# A Cox model's outcome, and what glmnet can't check of it -----------------------------------------

follow_up <- number(model$follow_up)
if (anyNA(follow_up)) refuse("A row that the model used lacks its follow-up time.")
event <- as.integer(y == classes[2])
# Only the order of the times matters, and glmnet refuses a time of zero. Times that differ by
# rounding error alone are tied, and a row that is censored at an event's time has outlasted it.
times <- sort(unique(follow_up))
times <- times[diff(c(-Inf, times)) > 1e-12 * times]
y <- survival::Surv(findInterval(follow_up, times) + (1 - event) / 2, event)

# The survival package's own fit, held at the dossier's linear predictor.
held <- data.frame(eta = drop(cbind(1, x) %*% ours) + offset)
held <- survival::coxph(y ~ eta, held, weights = weights, ties = "efron", init = 1, robust = FALSE,
                        model = TRUE, control = survival::coxph.control(iter.max = 0))
curve <- survival::survfit(held, data.frame(eta = 0), se.fit = FALSE)
reached <- findInterval(findInterval(unlist(model$horizons), times), curve$time)
baseline_gap <- max(abs(c(0, curve$cumhaz)[reached + 1] - unlist(model$timing)))

# How far the dossier's coefficients are from meeting the conditions of the penalized optimum.
optimality_gap <- function() {
  slopes <- ours[-1]
  strength <- model$lambda * penalized / max(mean(penalized), 1e-300)
  pull <- colMeans(x * weights * residuals(held)) - strength * (1 - model$alpha) * slopes
  lasso <- strength * model$alpha
  at_zero <- pmax(ifelse(signs == 0, abs(pull), signs * pull) - lasso, 0)
  gaps <- ifelse(slopes == 0, at_zero, abs(pull - lasso * sign(slopes)))
  max(ifelse(signs * slopes < 0, Inf, gaps) * scaling$divisor / scaling$sds)
}
extras <- list(cox.ties = "efron")
if (packageVersion("glmnet") < "5.0") {
  cat("glmnet", format(packageVersion("glmnet")), "lacks Efron's rule for tied times, and",
      "cross-validates in another way, so the choice of lambda is not checked: that needs",
      "glmnet 5. The survival package checks that the coefficients are the optimum at that",
      "lambda.\n")
  finish(c(optimality = max(optimality_gap(), scoring_gap), baseline = baseline_gap))
}
