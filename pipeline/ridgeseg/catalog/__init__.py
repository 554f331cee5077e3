"""From a folder or a manifest to the files to work on, each named and paired with its truth."""
