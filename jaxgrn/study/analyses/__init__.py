"""Tables that answer questions about the result of a sweep."""
