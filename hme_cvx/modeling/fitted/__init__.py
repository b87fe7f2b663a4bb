"""The fitted model: its parameters, its file and its predictions."""
