"""The timed jobs. Each group is a generator of rows."""
