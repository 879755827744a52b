"""The checks that every method must pass, and the tiny backbones they run on."""
