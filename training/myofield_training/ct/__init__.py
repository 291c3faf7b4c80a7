"""PC-U Net (Ye et al., 2020), and the locator that finds its crop in a chest scan."""
