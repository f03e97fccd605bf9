"""Objects to features, and features to a decoder's input embeddings."""
