"""Where projections come from: a simulator, IBM hardware or a recording."""
