# Choose the epoch on dev. Test is never read.
name: tune
