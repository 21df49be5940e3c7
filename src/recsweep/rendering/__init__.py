"""Tables, pictures and HTML pages, in the forms that the terminal, a report and LaTeX need."""
