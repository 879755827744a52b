"""A benchmark for Emotion Recognition in Conversation."""
