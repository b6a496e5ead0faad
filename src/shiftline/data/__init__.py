"""Series with a clock or labels, and the file reader."""
