"""`infer`, `confidence` and `null_weights`: from data to labelled results."""
