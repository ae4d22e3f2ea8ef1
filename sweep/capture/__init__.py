"""What a script took and gave: its loggers, lines of JSON and printed text."""
