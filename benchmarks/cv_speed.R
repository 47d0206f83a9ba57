# R's side of cv_speed.py. Only cv.glmnet is timed.
suppressPackageStartupMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- as.integer(arguments[2])
terms <- as.integer(arguments[3])
input <- file(arguments[1], "rb")
folds <- readBin(input, "double", rows)
y <- readBin(input, "double", rows)
x <- matrix(readBin(input, "double", rows * terms), rows)
close(input)
least <- Inf
for (run in seq_len(as.integer(arguments[5]))) {
  spent <- system.time(cv <- cv.glmnet(x, y, family = arguments[4], foldid = folds))
  least <- min(least, spent[["user.self"]] + spent[["sys.self"]])
}
cat(sprintf("%.17g", c(least, cv$lambda.min, cv$lambda.1se)))
