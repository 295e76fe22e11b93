"""`make bench`: the time and memory of each feature, through the command line and the Python API."""
