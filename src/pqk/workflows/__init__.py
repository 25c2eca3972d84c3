"""One short function per command; the only code that sees the config."""
