"""Recipes, their readings on a result, and the verdicts. evaluation.py ties them together."""
