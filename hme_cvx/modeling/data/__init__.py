"""From the user's tables to a typed ``Dataset``: records, covariates, groups and background."""
