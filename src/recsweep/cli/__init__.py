"""The command line: compose the configuration, call, print. Heavy imports wait until it is valid."""
