"""Circuit lowering, the planner and the exact engines."""
