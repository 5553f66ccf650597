"""The neural net. Training needs PyTorch, which only team.py and learner.py import; predicting needs NumPy."""
