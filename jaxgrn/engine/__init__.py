"""The only place that chunks, compiles, threads and shows progress."""
