"""Speed and accuracy, each against a peer in the same run: `python -m benchmarks --help`."""
