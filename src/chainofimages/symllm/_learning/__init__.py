"""What the trained models share: one training loop, fresh examples, and weights on disk."""
