"""The command line: one module a command, each importing its heavy parts only when it runs."""
