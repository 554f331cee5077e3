"""One image from pixels to mask: settles its resolution and model, then runs a method on it."""
