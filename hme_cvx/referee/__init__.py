"""Judging other people's solvers."""
