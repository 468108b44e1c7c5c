"""Questions about a floor plan, with a drawer, a rasterizer and an imaginer of our own."""
