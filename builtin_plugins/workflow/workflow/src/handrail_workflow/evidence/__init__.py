"""Finding and running checks, and the documents that record them."""
