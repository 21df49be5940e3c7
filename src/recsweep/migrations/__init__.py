"""Everything that opens what older releases stored."""
