"""Images to label maps, by the networks."""
