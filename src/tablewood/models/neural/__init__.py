"""The neural net. Training needs PyTorch, which team.py alone imports; predicting needs NumPy."""
