"""One fit: a sample, a prior and a method in; draws and their summary out."""
