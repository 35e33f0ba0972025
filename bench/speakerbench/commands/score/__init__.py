"""Other toolkits' embeddings and scores, made into a run."""
