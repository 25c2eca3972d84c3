"""Tables, data sets, preprocessing and splits."""
