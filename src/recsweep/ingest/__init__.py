"""Reading data: files and downloads become tables, whose columns are identified, checked and made into a Dataset."""
