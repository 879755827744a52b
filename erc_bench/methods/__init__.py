"""Every method is one function: `(chunks, memory) -> (scores, memory)`."""
