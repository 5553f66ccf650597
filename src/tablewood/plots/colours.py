"""The colours of every plot and of the report. Importing them loads no Matplotlib."""

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
COLOURS = (BLUE, ORANGE, GREEN, RED, "#CC79A7", "#56B4E9", "#F0E442", "#555555")
INK, GREY, PALE = "#222222", "#8A8A8A", "#DDDDDD"
