"""The short-axis MR segmenter: a compact 2D U-Net, trained after nnU-Net's recipe."""
