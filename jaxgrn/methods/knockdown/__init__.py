"""The test of responses in a perturbation screen."""
