"""The cine MR segmenter: a compact 2D U-Net for short-axis and long-axis images."""
