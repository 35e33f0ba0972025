"""Statistical models that the classifiers share: GMM, LDA and LVQ."""
