"""Support for the models, studies and output folders that older releases stored."""
