"""Everything that opens what older releases stored. It is imported only when such a thing is found."""
