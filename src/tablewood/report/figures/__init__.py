"""One result in, one figure out: a chart, with a caption that says what it shows for this table."""
