"""Generated prints, clutter and latents, each with its exact mask."""
