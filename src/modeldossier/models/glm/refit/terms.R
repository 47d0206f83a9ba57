# The design matrix. Fill values, means and SDs are computed here, not taken from the dossier ------

# Each kind of term gives its columns `x`, the dossier's coefficients `beta`, and what model.json
# says that it adds to each row, `scored`.
stack <- function(effects) do.call(rbind, lapply(effects, unlist))

# A number's values, which of them are no amounts, and the values with those filled.
read_number <- function(name, about, codes) {
  values <- number(name)
  special <- outer(values, as.numeric(codes), function(value, code) !is.na(value) & value == code)
  low <- c(about$range[[1]], -Inf)[1]
  high <- c(about$range[[2]], Inf)[1]
  apart <- is.na(values) | rowSums(special) > 0 | values < low | values > high
  if (isTRUE(about$positive)) apart <- apart | values <= 0
  values[apart] <- NA
  own <- Find(function(predictor) predictor$name == name, model$predictors)
  fill <- weighted.mean(values, weights * training, na.rm = TRUE)
  # Where the mean would give an outlier away, the dossier fills with a middle value instead.
  if (isFALSE(own$fill_is_mean)) fill <- about$fill
  list(special = special, apart = apart, filled = replace(values, apart, fill),
       as_scored = replace(values, apart, about$fill))
}
feature_values <- function(feature, values) {
  if (isTRUE(feature$log)) values <- log(values)
  switch(feature$shape,
    step = (values >= feature$at) != feature$below,
    line = {
      within <- pmin(pmax(values, c(feature$low, -Inf)[1]), c(feature$high, Inf)[1])
      feature$direction * (within - feature$zero)
    },
    cubic = {
      knots <- unlist(feature$knots)
      piece <- findInterval(values, knots) + 1
      powers <- outer(values - c(knots[1], knots)[piece], 0:3, "^")
      rowSums(stack(feature$polynomials)[piece, ] * powers)
    },
    # The level that stands in for unknown ones lists those that are known.
    levels = ifelse(is.na(values), feature$missing, values %in% unlist(feature$levels) |
                      (length(feature$known) > 0 & !values %in% unlist(feature$known))),
    stop("This script can't refit a feature of the shape ", feature$shape, ".")
  )
}
code_curve <- function(predictor, terms, features = predictor$features,
                       slopes = predictor$coefficients) {
  codes <- names(predictor$special)
  read <- read_number(predictor$name, predictor, codes)
  flagged <- c("(missing)", sprintf("(special %s)", codes)) %in% terms
  # A special value without a term of its own counts as missing.
  missing <- read$apart & rowSums(read$special[, flagged[-1], drop = FALSE]) == 0
  shaped <- function(values) do.call(cbind, lapply(features, feature_values, values))
  shifts <- c(list(predictor$missing), predictor$special)
  scored <- cbind(shaped(read$as_scored), read$apart & rowSums(read$special) == 0, read$special)
  list(x = cbind(shaped(read$filled), cbind(missing, read$special)[, flagged, drop = FALSE]),
       beta = c(slopes, shifts[flagged]), scored = scored %*% stack(c(slopes, shifts)),
       indicator = seq_along(terms) > length(features))
}
code_number <- function(predictor, terms) {
  sloped <- "" %in% terms
  line <- list(shape = "line", direction = 1, zero = 0)
  coded <- code_curve(predictor, terms, list(line)[sloped], list(predictor$coefficient)[sloped])
  c(coded, list(signed = terms == ""))
}

# A factor's labels, and what model.json lists for each row's.
read_factor <- function(predictor) {
  levels <- names(predictor$levels)
  values <- label(predictor$name, levels)
  effects <- stack(c(predictor$levels, list(predictor$other, predictor$missing)))
  row <- match(values, levels, nomatch = length(levels) + 1) + is.na(values)
  list(levels = levels, values = values, effects = effects, scored = effects[row, , drop = FALSE])
}
code_factor <- function(predictor, terms, usual = predictor$reference) {
  read <- read_factor(predictor)
  # Without a term of their own, missing values join the pool, and the pool joins the usual level.
  extra <- setdiff(c(terms, usual), read$levels)
  other <- c(grep("other", extra, value = TRUE), usual)[1]
  missing <- c(grep("missing", extra, value = TRUE), other)[1]
  values <- read$values
  values <- ifelse(is.na(values), missing, ifelse(values %in% read$levels, values, other))
  list(x = outer(values, terms, "==") + 0, scored = read$scored,
       beta = t(read$effects[match(terms, c(read$levels, other, missing)), , drop = FALSE]),
       indicator = rep(TRUE, length(terms)), signed = terms %in% read$levels)
}
# Every level has an indicator, the commonest last. Of two levels, that one has none.
code_symmetric <- function(predictor, terms) {
  usual <- if (length(terms) > 1) terms[length(terms)] else setdiff(names(predictor$levels), terms)
  code_factor(predictor, terms, c(usual, "(missing)")[1])
}
# One step up to each level from the one below. A missing level counts as the commonest.
code_ordered <- function(predictor, terms) {
  read <- read_factor(predictor)
  place <- match(read$values, read$levels)
  place[is.na(place)] <- which.max(tabulate(place[training], length(read$levels)))
  cuts <- match(terms[terms != "(missing)"], paste("from", read$levels))
  # The last two effects are those of an unknown and of a missing level.
  above <- c(cuts, nrow(read$effects))[seq_along(terms)]
  list(x = cbind(outer(place, cuts, ">="), is.na(read$values))[, seq_along(terms), drop = FALSE],
       beta = t(read$effects[above, , drop = FALSE] - read$effects[above - 1, , drop = FALSE]),
       scored = read$scored, indicator = terms == "(missing)")
}
code_interaction <- function(predictor, terms) {
  sides <- Map(function(name, side) {
    if (length(side)) return(read_number(name, side, unlist(side$special)))
    values <- read_factor(Find(function(own) own$name == name, model$predictors))$values
    list(filled = values, as_scored = values)
  }, predictor$inputs, predictor$sides)
  products <- function(field) {
    sapply(predictor$features, function(pair) {
      Reduce(`*`, Map(function(feature, side) feature_values(feature, side[[field]]), pair, sides))
    })
  }
  list(x = products("filled"), beta = predictor$coefficients, indicator = rep(FALSE, length(terms)),
       scored = products("as_scored") %*% stack(predictor$coefficients))
}
code <- function(predictor) {
  terms <- unlist(predictor$terms)
  coder <- switch(predictor$kind,
    numeric = code_number, curve = code_curve, factor = code_factor, ordered = code_ordered,
    symmetric = code_symmetric, interaction = code_interaction,
    stop("This script can't refit terms of the kind ", predictor$kind, ".")
  )
  coded <- coder(predictor, terms)
  # A monotone effect limits each of its terms. `glm.limits` limits a slope or the named levels.
  limit <- c(positive = 1, negative = -1, none = 0)[[c(predictor$limit, "none")[1]]]
  signs <- rep_len(c(unlist(predictor$signs), 0), length(terms))
  signed <- rep_len(c(coded$signed, FALSE), length(terms))
  c(coded, list(sign = ifelse(signs != 0, signs, limit * signed)))
}
coded <- lapply(model$predictors, code)
gather <- function(field) unlist(lapply(coded, `[[`, field))
per_term <- function(f) unlist(lapply(model$predictors, function(p) rep(f(p), length(p$terms))))
x <- do.call(cbind, lapply(coded, `[[`, "x"))
beta <- matrix(gather("beta"), nrow = ncol(x), byrow = TRUE)
penalized <- as.numeric(per_term(function(p) p$penalized))
signs <- gather("sign")

scaled <- function(x, weights) {
  centre <- colMeans(x * weights) / mean(weights)
  x <- sweep(x, 2, centre)
  sds <- sqrt(colMeans(x^2 * weights) / mean(weights))
  if (!isTRUE(all(sds > 0))) refuse("A term is constant in this table, but not in the dossier's.")
  divisor <- ifelse(gather("indicator") & !scale_indicators, 1, sds)
  list(x = sweep(x, 2, divisor, "/"), centre = centre, sds = sds, divisor = divisor)
}
# The penalty is chosen on the training rows, even where the final fit uses all of them.
x_training <- scaled(x[training, , drop = FALSE], weights[training])$x
scaling <- scaled(x, weights)
x <- scaling$x
ours <- rbind(unlist(model$intercept) + scaling$centre %*% beta, beta * scaling$divisor)

spread <- function(values) sqrt(mean(weights * (values - mean(weights * values))^2))
unit <- if (model$family == "gaussian") spread(y - offset) else 1
# Scoring also uses fields of model.json that are no coefficients, such as the fill values.
scored <- sweep(Reduce(`+`, lapply(coded, `[[`, "scored")), 2, unlist(model$intercept), "+")
scoring_gap <- max(abs(scored - cbind(1, x) %*% ours)) / unit
