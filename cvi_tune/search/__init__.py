"""Search spaces, candidates, the Optuna objective and the tuner."""
