# Writes r_answers.json. From this folder: Rscript r_answers.R
suppressMessages({library(sandwich); library(lmtest); library(car); library(jsonlite)})
real <- "../../../shared/data/real/"

raw <- read.csv(paste0(real, "AmesHousing.csv"), fileEncoding = "UTF-8-BOM")
ames <- with(raw, data.frame(
  y = SalePrice, a = X1st.Flr.SF, b = X2nd.Flr.SF, c = Mas.Vnr.Area,
  label = ifelse(Neighborhood == "Landmrk", "Single", Bldg.Type), cluster = Garage.Yr.Blt))
raw <- read.table(paste0(real, "auto-mpg.data"), na.strings = "?")
cars <- with(raw, data.frame(
  y = V1, a = V3, b = V6, c = V4,
  label = ifelse(seq_along(V8) == 2, "Single", paste0("O", V8)),
  cluster = ifelse(seq_along(V7) %% 50 == 0, NA, V7)))

fit <- function(rows, formula = y ~ a + b + c + label) {
  environment(formula) <- environment()
  lm(formula, droplevels(rows), weights = w)
}

errors <- function(model, covariance, freedom = df.residual(model)) {
  test <- function(hypothesis) {
    statistic <- linearHypothesis(model, hypothesis, vcov. = covariance)$F[2]
    c(statistic, pf(statistic, length(hypothesis), freedom, lower.tail = FALSE))
  }
  table <- coeftest(model, covariance, df = freedom)
  list(std_err = table[, 2], p_value = table[, 4],
       label = test(grep("^label", names(coef(model)), value = TRUE)),
       equations = test(c("a = b", "2 * c - a = 1")))
}

answers <- function(table, weighted) {
  table$row <- seq_len(nrow(table))
  table$w <- if (weighted) (table$row %% 11) / 2 else 1
  rows <- table[!is.na(table$c) & table$w > 0, ]
  stopifnot(sum(rows$label == "Single") == 1)
  model <- fit(rows)
  small <- fit(rows, y ~ a + c)
  spare <- fit(rows[rows$label != "Single", ])
  known <- rows[!is.na(rows$cluster), ]
  grouped <- fit(known)
  X <- model.matrix(model)[, -1]
  some <- sort(union(round(seq(1, nrow(rows), length.out = 8)), which.max(cooks.distance(model))))
  some <- setdiff(some, which(rows$label == "Single"))
  list(
    errors = list(
      classical = errors(model, vcov(model)),
      hc0 = errors(model, vcovHC(model, "HC0")),
      hc1 = errors(model, vcovHC(model, "HC1")),
      hc2 = errors(spare, vcovHC(spare, "HC2")),
      hc3 = errors(spare, vcovHC(spare, "HC3")),
      `cluster:cluster` = errors(grouped, vcovCL(grouped, known$cluster, type = "HC1"),
                                 length(unique(known$cluster)) - 1),
      `newey-west:4` = errors(model, NeweyWest(model, lag = 4, prewhite = FALSE))),
    vif = diag(solve(cov.wt(X, rows$w, cor = TRUE)$cor)),
    influence = list(row = rows$row[some] - 1, leverage = hatvalues(model)[some],
                     studentized = rstudent(model)[some],
                     cooks_distance = cooks.distance(model)[some]),
    comparison = list(f = anova(small, model)$F[2],
                      hc1_f = waldtest(small, model, vcov = vcovHC(model, "HC1"))$F[2],
                      aic = c(AIC(small), AIC(model)) + sum(log(rows$w)),
                      bic = c(BIC(small), BIC(model)) + sum(log(rows$w))))
}

found <- list()
for (name in c("ames", "cars")) for (weighted in c(FALSE, TRUE)) {
  found[[paste0(name, if (weighted) " weighted")]] <- answers(get(name), weighted)
}
write_json(found, "r_answers.json", digits = I(13), auto_unbox = TRUE)
