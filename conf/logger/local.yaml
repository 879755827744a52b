# Curves go to a CSV file in the run folder. No account is needed.
name: local
