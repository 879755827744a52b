# Choose the epoch on dev, then score test once with its weights.
name: standard
