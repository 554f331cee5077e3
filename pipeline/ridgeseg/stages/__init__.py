"""The stages that make a manifest and a run's results, and the footing for those that follow them."""
