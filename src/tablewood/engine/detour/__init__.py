"""Predictions for rows with one or two columns changed, without walking again what the change cannot touch.

A tree is visited node by node, each node with the list of walkers that reach it. One threshold then serves the whole
list, eight walkers to an instruction, and no walker loads a node of its own.
"""
