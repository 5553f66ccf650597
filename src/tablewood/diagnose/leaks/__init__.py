"""Columns that give the target away: cheap searches raise clues, and a forest on the other columns judges them."""
