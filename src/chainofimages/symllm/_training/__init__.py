"""From a recipe to a checkpoint. Decoding imports none of this."""
