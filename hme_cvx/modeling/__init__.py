"""Species distribution models: from tables to features, a ``Problem``, a model and its scores."""
