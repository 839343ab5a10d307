"""Null schemes: which cells of the data make up one null."""
