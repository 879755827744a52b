"""This project's own results: their records, and the scripts that publish them."""
