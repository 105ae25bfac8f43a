"""``inpaint-bench fill``: from input files and hole options to output files."""
