# Every encoded bit drives a qubit of its own.
reduction: none
scaling: angle
