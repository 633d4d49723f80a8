"""The live map: how each of the 28 layers stands for one user."""
