"""The types that everything else works on, and checks on settings."""
