"""`ridgeseg review`: a page on this machine for looking through a run, and accepting or correcting its masks.

The page (static/) only shows, and describes edits. The server applies them to the mask at full size.
"""
