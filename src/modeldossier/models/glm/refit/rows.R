# Refits this dossier's model with R's glmnet, and compares lambda and the coefficients.
#
#   Rscript refit.R DATA.csv
#
# DATA.csv is your copy of the table, in the same row order, as a plain UTF-8 CSV file.
# Needs glmnet and jsonlite, and statmod for a Tweedie model.
# Exit status: 0 all agrees; 1 a mismatch; 2 the table can't be used.

suppressPackageStartupMessages(library(glmnet))
# Otherwise tolower() knows only the letters A to Z.
if (!l10n_info()$`UTF-8`) invisible(suppressWarnings(Sys.setlocale("LC_CTYPE", "C.UTF-8")))
refuse <- function(...) {
  message(...)
  quit(status = 2)
}
table_file <- commandArgs(trailingOnly = TRUE)
if (length(table_file) != 1 || !file.exists(table_file)) refuse("Usage: Rscript refit.R DATA.csv")
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1])
dossier <- dirname(gsub("~+~", " ", script, fixed = TRUE))
model <- jsonlite::read_json(file.path(dossier, "model.json"))

family <- FAMILY
scale_indicators <- SCALE_INDICATORS
reported <- c(lambda.min = LAMBDA_MIN, lambda.1se = LAMBDA_1SE)
# What means missing among numbers and booleans, and is a level among other labels.
usual_gaps <- c(USUAL_GAPS)
tolerance <- if (is.character(family)) 1e-5 else 1e-4
# What only some families need: more arguments for glmnet, and the gap in a baseline hazard.
extras <- list()
baseline_gap <- NULL
finish <- function(gaps, agrees = TRUE) {
  cat(sprintf("%-16s largest gap%s %.1e, tolerance %g   %s\n", names(gaps),
              ifelse(names(gaps) == "baseline", "", " per SD"), gaps, tolerance,
              ifelse(gaps <= tolerance, "agrees", "MISMATCH")), sep = "")
  quit(status = as.integer(!all(agrees, gaps <= tolerance)))
}

# The model's rows ---------------------------------------------------------------------------------

cells <- read.csv(table_file, header = FALSE, colClasses = "character", encoding = "UTF-8",
                  na.strings = character())
header <- trimws(sub("^\ufeff", "", unlist(cells[1, ])))
cells <- cells[rowSums(cells != "") > 0, ]
split <- read.csv(file.path(dossier, "tables", "split.csv"))
if (nrow(cells) - 1 != max(split$row)) {
  refuse("The table has ", nrow(cells) - 1, " rows, but the dossier's had ", max(split$row), ".",
         if (nrow(cells) - 1 > max(split$row)) " Remove any title, totals or repeated header.")
}
# The places in `split` of the rows that are read. They are narrowed, or repeated, further down.
places <- which(split$sample != "dropped")

respace <- function(values) {
  trimws(gsub("\\h+", " ", gsub("[\u200b\u2060\ufeff]", "", values), perl = TRUE))
}
as_number <- function(values) suppressWarnings(as.numeric(values))
# Among numbers or booleans, 1.0 is the level 1 and True is TRUE.
meaning <- function(values) {
  numbers <- as_number(values)
  ifelse(is.na(numbers), match(toupper(values), c("FALSE", "TRUE")) - 1, numbers)
}
fold <- function(values, name) {
  if (!identical(model$contract$columns[[name]]$capitals, "ignore")) return(values)
  gsub("\u00df", "ss", tolower(values))
}
missing_in <- function(name) {
  # `$missing` would also match `missing_share`.
  own <- model$contract$columns[[name]][["missing"]]
  respace(c("", unlist(model$missing_values), unlist(own)))
}
# The whole column, since all of its rows decided how it was read.
text <- function(name) {
  if (!name %in% header) refuse("The table has no column ", name, ". Is it comma-separated?")
  values <- respace(cells[split$row + 1, match(name, header)])
  replace(values, fold(values, name) %in% fold(missing_in(name), name), NA)
}
in_use <- function(values, name, read = identity) {
  if (name == model$target && !is.null(model$blank_target)) {
    values[is.na(values)] <- read(model$blank_target)
  }
  values[places]
}
number <- function(name) {
  if (is.null(name)) return(rep(1, length(places)))
  values <- text(name)
  odd <- values[is.na(as_number(values)) & grepl("[0-9]", values) & !values %in% usual_gaps]
  odd <- intersect(odd, values[places])
  if (length(odd)) refuse(name, " holds ", odd[1], ". Save it as plain numbers.")
  values <- as_number(values)
  in_use(replace(values, values %in% as_number(missing_in(name)), NA), name, as_number)
}
label <- function(name, levels) {
  values <- text(name)
  if (!"NA" %in% levels) values[values %in% "NA"] <- NA
  coded <- !anyNA(meaning(setdiff(values, c(NA, usual_gaps))))
  if (coded) {
    gone <- values %in% usual_gaps | meaning(values) %in% setdiff(meaning(missing_in(name)), NA)
    values[gone & !values %in% levels] <- NA
  }
  values <- in_use(values, name)
  key <- if (coded) meaning else function(labels) fold(labels, name)
  same <- levels[match(key(values), key(levels), incomparables = NA)]
  ifelse(values %in% levels | is.na(same), values, same)
}

# Deal each count into batches as the dossier did, with Park and Miller's random numbers.
deal <- function(counts, places, batches) {
  advance <- function(state) (state * 48271) %% 2147483647
  state <- ifelse(duplicated(places), advance(split$draw[places]), split$draw[places])
  sizes <- matrix(0, batches, length(counts))
  for (batch in seq_len(batches)) {
    state <- advance(advance(state))
    sizes[batch, ] <- qbinom(state / 2147483647, counts, 1 / (batches - batch + 1))
    counts <- counts - sizes[batch, ]
  }
  list(of = col(sizes)[sizes > 0], size = sizes[sizes > 0])
}
# One entry for each row that `counts` and `trials` stand for, or for its like in one batch.
write_out <- function() {
  times <- number(model[["counts"]])
  counts <- if (is.null(model[["trials"]])) rbind(times) else {
    events <- number(model$target)
    rbind(times * events, times * (number(model$trials) - events))
  }
  if (anyNA(counts) || any(counts < 0)) refuse("A row's count is missing or negative.")
  lines <- places[col(counts)[counts > 0]]
  is_event <- row(counts)[counts > 0] == 1
  counts <- counts[counts > 0]
  sides <- read.csv(file.path(dossier, "tables", "split_counted.csv"))
  entries <- if ("draw" %in% names(split)) deal(counts, lines, split$batches[lines[1]]) else {
    list(of = rep(seq_along(counts), counts), size = 1)
  }
  if (nrow(sides) != length(entries$of)) refuse("The table's counts are not the dossier's.")
  cbind(sides, place = lines[entries$of], size = entries$size, is_event = is_event[entries$of])
}
rows <- if (is.null(c(model[["counts"]], model[["trials"]]))) {
  cbind(split[places, ], place = places, size = 1)
} else {
  write_out()
}
is_final <- identical(model[["final_fit"]], "all_rows")
rows <- rows[is_final | rows$sample == "train", ]
places <- rows$place
training <- rows$sample == "train"
folds <- as.integer(factor(rows$fold[training]))

classes <- unlist(model$classes)
y <- if (!is.null(model[["trials"]])) {
  factor(classes[1 + rows$is_event], classes)
} else if (length(classes)) {
  factor(label(model$target, classes), classes)
} else {
  pmin(number(model$target), c(model[["cap"]], Inf)[1])
}
weights <- number(model$weights) * rows$size
exposure <- number(model$exposure) * number(model[["per"]])
offset <- log(number(model[["offset"]]$multiplier))
if (!is.null(model[["offset"]]$linear)) offset <- number(model$offset$linear)
if (anyNA(y) || anyNA(weights * exposure + offset)) {
  refuse("A row that the model used lacks its outcome, weight or offset.")
}
if (model$family == "poisson") {
  offset <- offset + log(exposure)
} else if (!length(classes)) {
  y <- y / exposure
  weights <- weights * exposure
}
weights <- weights / mean(weights)
