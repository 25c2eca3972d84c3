"""IBM hardware: plan, journal, submit, recover and collect."""
