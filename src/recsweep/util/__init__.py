"""General helpers that know nothing of recommenders: files, memory, progress, text and settings."""
