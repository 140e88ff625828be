"""`aspectra refine`: reshaping, teaching and checking the list of problems."""
