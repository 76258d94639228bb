"""Trials in an Optuna study."""
