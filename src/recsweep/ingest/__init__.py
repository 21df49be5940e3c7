"""Reading data: files and downloads become tables, whose columns are identified, checked and turned into a Dataset."""
