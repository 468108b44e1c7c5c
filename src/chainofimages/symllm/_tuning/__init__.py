"""Tune an open VLM to draw and look, with LoRA and TRL."""
