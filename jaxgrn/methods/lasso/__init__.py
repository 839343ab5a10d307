"""The LASSO, solved exactly along its path."""
