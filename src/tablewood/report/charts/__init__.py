"""What a chart is made of. templates/charts.html draws it as SVG, and the browser sets its text."""
