# What an R user would write today: Rscript baseline.R TABLE TARGET FAMILY OUT QUARTO
# The same work as baseline.py, with glmnet, ranger and the knitr engine.
suppressPackageStartupMessages({library(glmnet); library(ranger)})
args <- commandArgs(trailingOnly = TRUE)
frame <- read.csv(args[1], stringsAsFactors = TRUE, na.strings = "")
y <- frame[[args[2]]]
frame[[args[2]]] <- NULL
frame[] <- lapply(frame, function(v) {
  if (is.factor(v)) addNA(v, ifany = TRUE) else replace(v, is.na(v), median(v, na.rm = TRUE))
})
binomial <- args[3] == "binomial"
set.seed(1)
test <- sample(length(y), length(y) %/% 4)

x <- model.matrix(~., frame)[-test, -1]
x <- x[, apply(x, 2, sd) > 0]
fits <- list(
  cv.glmnet(x, y[-test], family = args[3], standardize = FALSE),
  cv.glmnet(x, y[-test], family = args[3]),
  cv.glmnet(scale(x), y[-test], family = args[3], standardize = FALSE)
)

forest <- ranger(
  x = frame[-test, ], y = y[-test], num.trees = 500, min.bucket = 5, mtry = ncol(frame) %/% 3,
  probability = binomial, importance = "impurity", respect.unordered.factors = "order"
)
loss <- function(rows) {
  predicted <- predict(forest, rows)$predictions
  if (binomial) mean((predicted[, 1] - (y[test] == levels(y)[1]))^2) else mean((predicted - y[test])^2)
}
held <- frame[test, ]
# The ten shuffles of a predictor go to ranger in one call, which is its fastest use.
repeated <- held[rep(seq_along(test), 10), ]
shuffled <- sapply(names(held), function(name) {
  repeated[[name]] <- held[[name]][c(replicate(10, sample(length(test))))]
  loss(repeated)
}) - loss(held)

setwd(args[4])
write.csv(data.frame(impurity = importance(forest), permutation = shuffled), "importance.csv")
writeLines(c(
  "---", "title: Importance", "format: {html: {embed-resources: true}}", "---", "```{r}",
  "table <- read.csv('importance.csv', row.names = 1)",
  "for (column in table) barplot(tail(sort(column), 15), horiz = TRUE)", "knitr::kable(table)", "```"
), "report.qmd")
quit(status = system2(args[5], c("render", "report.qmd", "--quiet")))
