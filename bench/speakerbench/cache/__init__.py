"""Results addressed by content: keys, their encoding, and the folders that hold them."""
