# config.yaml's defaults: standardise, PCA to at most 8 features, scale into [-1, 1].
{}
