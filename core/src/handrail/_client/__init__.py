"""The hook client. The installer copies its two files out of the package, where they run alone."""
