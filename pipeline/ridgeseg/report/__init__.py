"""Ways to see a run: the HTML report, and the stages of one image."""
