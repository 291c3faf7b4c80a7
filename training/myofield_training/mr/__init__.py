"""A generator of cine MR in any plane, with labels, from which the segmenter learns."""
