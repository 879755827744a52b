"""Stock pretrained models: finding, loading and running them on packed tokens."""
