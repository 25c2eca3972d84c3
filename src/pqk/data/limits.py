"""The largest tables that are trained on. Files to predict on may have any number of rows."""

MOST_ROWS = 1_000_000
MOST_COLUMNS = 25_000
# Rows times columns, and again rows times features once categories are encoded.
MOST_CELLS = 50_000_000
MOST_CATEGORIES = 1_000
MOST_CLASSES = 100
MOST_TSNE_ROWS = 50_000
