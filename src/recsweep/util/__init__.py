"""General helpers that do not depend on recommenders: files, memory, progress, text and settings."""
