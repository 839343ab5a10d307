"""From what was measured to what is inferred on."""
