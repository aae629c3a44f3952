"""One reader for each way in which labelled faces are saved."""
