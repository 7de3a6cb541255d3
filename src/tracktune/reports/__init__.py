"""A finished search as a table, or as a page of charts."""
