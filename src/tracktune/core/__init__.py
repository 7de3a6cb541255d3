"""The types and geometry that every other package shares."""
