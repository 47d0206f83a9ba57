# glmnet on each released region that rule_speed.py exports: its CPU time, and its slopes.

suppressPackageStartupMessages(library(glmnet))
paths <- commandArgs(trailingOnly = TRUE)
regions <- jsonlite::fromJSON(paths[1], simplifyDataFrame = FALSE)

# glmnet needs two columns, and ignores a constant one.
fit <- function(region, ...) {
  family <- switch(region$family, gamma = Gamma("log"), tweedie = statmod::tweedie(1.5, 0),
                   region$family)
  suppressWarnings(cv.glmnet(cbind(region$x, 0), region$y, weights = region$w,
                             family = family, foldid = region$fold, ...))
}

invisible(fit(regions[[1]]))
seconds <- system.time(for (region in regions) fit(region))[["user.self"]]

# The default threshold leaves a logistic fit short of its optimum.
slopes <- lapply(regions, function(region) {
  cv <- fit(region, control = list(thresh = 1e-20, epsnr = 1e-14))
  path <- unname(cv$glmnet.fit$beta[1, ])
  list(end = path[length(path)], min = path[cv$index[1]], `1se` = path[cv$index[2]])
})
jsonlite::write_json(list(seconds = seconds, slopes = slopes), paths[2],
                     auto_unbox = TRUE, digits = NA)
