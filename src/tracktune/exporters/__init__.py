"""A module for each kind of file that `export` writes."""
