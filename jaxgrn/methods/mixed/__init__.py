"""The default for data without times: a few large effects on a dense background."""
