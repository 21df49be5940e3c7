"""Compiled helpers that do not depend on any model: SIMD vectors, top-N selection and matrix products."""
