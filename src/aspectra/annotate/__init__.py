"""The local pages, `annotate` and `refine/`: their server, the files that they keep, and the refits."""
