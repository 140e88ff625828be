"""Whatever labels clauses slowly and well: pretrained encoders, and a language model."""
