"""The workflow's implementations of the kit's services. Each is imported when first needed."""
