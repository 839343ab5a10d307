"""Regression forests, grown for many targets at once."""
