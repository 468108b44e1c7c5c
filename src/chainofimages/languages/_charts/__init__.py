"""What it takes to draw a Vega-Lite chart rightly. All of it runs in a worker."""
