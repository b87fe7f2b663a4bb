"""How good a model is: folds, cross-validation, metrics and scores on surveys."""
