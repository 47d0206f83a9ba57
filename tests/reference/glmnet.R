# Makes glmnet/*.json from the tables and cases that ../glm_cases.py exports. Run that file.
# Needs glmnet 5.0, jsonlite, statmod, sandwich and survival.

suppressPackageStartupMessages(library(glmnet))
library(survival)
folder <- commandArgs(trailingOnly = TRUE)[1]
FEWEST <- 10

# Mean-fill numbers, pool rare levels, and order levels by size: at its default threshold, glmnet's
# choice of lambda can depend on the order of the columns.
design <- function(predictors, weights) {
  frame <- list()
  for (name in names(predictors)) {
    v <- predictors[[name]]
    if (is.numeric(v)) {
      if (length(unique(na.omit(v))) > 1) {
        frame[[paste0(name, "|")]] <- ifelse(is.na(v), weighted.mean(v, weights, na.rm = TRUE), v)
      }
      if (sum(is.na(v)) >= FEWEST) frame[[paste0(name, "|(missing)")]] <- as.numeric(is.na(v))
    } else {
      v[is.na(v)] <- "(missing)"
      counts <- sort(table(factor(v, unique(v))), decreasing = TRUE)
      common <- names(counts)[counts >= FEWEST]
      v[!v %in% common] <- if (sum(!v %in% common) >= FEWEST) "(other)" else common[1]
      frame[[paste0(name, "|")]] <- droplevels(factor(v, c(common, "(other)")))
    }
  }
  x <- model.matrix(~ ., data.frame(frame, check.names = FALSE))[, -1]
  colnames(x) <- gsub("`", "", colnames(x))
  x
}

by_term <- function(m) lapply(split(m, factor(rownames(m), rownames(m))), I)

# The cumulative hazard by each horizon, of a row at the means and with no offset.
baseline <- function(case, x, y, weights, offset, beta, means) {
  eta <- c(sweep(x, 2, means) %*% beta) + (offset %||% 0)
  fit <- coxph(y ~ eta, weights = weights, init = 1, iter.max = 0, robust = FALSE)
  summary(survfit(fit, data.frame(eta = 0)), times = unlist(case$horizons) + 1)$cumhaz
}

penalized <- function(case, x, y, family, weights, offset, folds, standardize) {
  owner <- sub("\\|.*", "", colnames(x))
  limit <- unname(c(unlist(case$glm$limits), none = "")[owner])
  fit_with <- function(fitter, control, ...) {
    fitter(x, y, cox.ties = "efron", family = family, weights = weights, offset = offset, standardize = standardize,
           alpha = case$glm$alpha %||% 1, control = control,
           penalty.factor = as.numeric(!owner %in% unlist(case$glm$unpenalized)),
           lower.limits = ifelse(limit %in% "positive", 0, -Inf),
           upper.limits = ifelse(limit %in% "negative", 0, Inf), ...)
  }
  converged <- list(thresh = 1e-14, epsnr = 1e-12, mxitnr = 1000, maxit = 1e7)
  is_exact <- is.character(family) && family != "cox"
  # glmnet does not centre a Cox model's columns, and without that it converges very slowly.
  if (case$family == "cox") x <- sweep(x, 2, colMeans(x))
  cv <- fit_with(cv.glmnet, if (is_exact) list() else converged, foldid = folds)
  default <- if (!is_exact && standardize) fit_with(cv.glmnet, list(), foldid = folds)
  penalty <- case$glm$penalty %||% "min"
  lambda <- if (is.numeric(penalty)) penalty else cv[[paste0("lambda.", penalty)]]
  lambdas <- c(cv$lambda[cv$lambda > lambda], lambda)
  tight <- list(thresh = switch(case$family, gaussian = 1e-25, cox = 1e-16, 1e-20), epsnr = 1e-15,
                mxitnr = 1000, maxit = 1e7)
  fit <- fit_with(glmnet, tight, lambda = lambdas)
  stopifnot(length(fit$lambda) == length(lambdas))
  beta <- sapply(c(coef(fit)), function(b) b[, length(lambdas)])
  spread <- cov.wt(x, weights, method = "ML")
  hazards <- NULL
  if (case$family == "cox") {
    hazards <- baseline(case, x, y, weights, offset, beta, spread$center)
    beta <- rbind(log(tail(hazards, 1)) - spread$center %*% beta, beta)
  }
  centre <- beta[1, ] + spread$center %*% beta[-1, ]
  if (ncol(beta) > 1) centre <- centre - mean(centre)
  best <- cv$index["min", 1]
  list(lambda_min = cv$lambda.min, lambda_1se = cv$lambda.1se, steps = length(cv$lambda),
       deviance = cv$cvm[best], se = cv$cvsd[best],
       at_default_threshold = c(default$lambda.min, default$lambda.1se),
       at_means = I(c(centre)), hazards = if (length(hazards)) I(hazards),
       per_sd = by_term(signif(beta[-1, , drop = FALSE] * sqrt(diag(spread$cov)), 10)))
}

unpenalized <- function(case, x, y, family, weights, offset, cluster) {
  if (case$family == "multinomial" || ncol(x) >= nrow(x) || !is.null(case$glm$penalty)) return(NULL)
  if (case$family == "cox") {
    shift <- offset %||% rep(0, nrow(x))
    fit <- coxph(y ~ x + offset(shift), weights = weights, cluster = cluster, eps = 1e-11)
    figures <- cbind(coef(fit), sqrt(diag(vcov(fit))))
    rownames(figures) <- colnames(x)
    return(by_term(signif(figures, 10)))
  }
  fit <- suppressWarnings(glm(y ~ x, family = family, weights = weights, offset = offset,
                              control = list(epsilon = 1e-15, maxit = 200)))
  covariance <- if (!is.null(cluster)) {
    sandwich::vcovCL(fit, cluster = cluster, type = "HC1")
  } else if (var(weights) > 0) {
    sandwich::vcovHC(fit, type = "HC1")
  } else {
    vcov(fit)
  }
  figures <- cbind(coef(fit), sqrt(diag(covariance)))
  rownames(figures) <- c("(intercept)|", colnames(x))
  by_term(signif(figures, 10))
}

reference <- function(case) {
  data <- read.csv(file.path(folder, paste0(case$table, ".csv")), na.strings = "",
                   check.names = FALSE)
  data <- data[data$sample == "train" & !is.na(data[[case$target]]), ]
  y <- data[[case$target]]
  weights <- if (is.null(case$weights)) rep(1, nrow(data)) else data[[case$weights]]
  exposure <- if (is.null(case$exposure)) rep(1, nrow(data)) else data[[case$exposure]]
  offset <- if (case$family == "poisson") log(exposure)
  if (!is.null(case$offset)) offset <- data[[case$offset$linear]]
  # glmnet takes no time of zero, so all times, and the horizons, are 1 later.
  if (case$family == "cox") y <- Surv(data[[case$follow_up]] + 1, y)
  if (case$family == "binomial") y <- as.numeric(y == case$positive)
  if (case$family == "multinomial") y <- factor(y, sort(unique(y), method = "radix"))
  if (case$family == "tweedie") {
    y <- y / exposure
    weights <- weights * exposure
  }
  family <- switch(case$family, case$family, gamma = Gamma("log"),
                   tweedie = statmod::tweedie(case$tweedie_power %||% 1.5, 0))
  roles <- c(case$target, case$exposure, case$follow_up, case$offset$linear, case$split$group,
             case$exclude, "sample", "fold", "w")
  x <- design(data[!names(data) %in% roles], weights)
  cluster <- if (!is.null(case$split$group)) data[[case$split$group]]
  Filter(length, list(
    raw = Filter(length, penalized(case, x, y, family, weights, offset, data$fold, FALSE)),
    internal = Filter(length, penalized(case, x, y, family, weights, offset, data$fold, TRUE)),
    unpenalized = unpenalized(case, x, y, family, weights, offset, cluster)
  ))
}

cases <- jsonlite::read_json(file.path(folder, "cases.json"))
for (name in names(cases)) {
  message(name)
  file <- file.path(commandArgs(trailingOnly = TRUE)[2], paste0(name, ".json"))
  jsonlite::write_json(reference(cases[[name]]), file, auto_unbox = TRUE, digits = NA)
}
