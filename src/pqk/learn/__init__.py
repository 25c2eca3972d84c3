"""The projector, kernels, searches, estimators and circuit training."""
