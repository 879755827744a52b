"""Speed, beside the papers' procedures. Nothing here downloads, or imports Hydra or W&B."""
