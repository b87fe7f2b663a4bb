# Usage: Rscript maxnet.R PRESENCES BACKGROUND CLASSES. Prints the seconds spent fitting.
arguments <- commandArgs(trailingOnly = TRUE)
presences <- read.csv(arguments[1])
background <- read.csv(arguments[2])
variables <- setdiff(names(background), c("siteid", "spid", "x", "y", "occ", "group"))
invisible(loadNamespace("maxnet"))
spent <- system.time(for (records in split(presences, presences$spid)) {
  data <- rbind(records[variables], background[variables])
  present <- rep(1:0, c(nrow(records), nrow(background)))
  maxnet::maxnet(present, data, maxnet::maxnet.formula(present, data, classes = arguments[3]))
})
cat(spent[["elapsed"]])
