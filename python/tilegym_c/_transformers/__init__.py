"""What `tilegym_c.patch` puts into a transformers model."""
