"""From files to dialogues, and from dialogues to batches of chunks."""
