"""Diagnostics and statistical comparison."""
