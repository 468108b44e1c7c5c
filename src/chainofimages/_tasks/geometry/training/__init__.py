"""What only training needs: generated questions, their labels, and the reader's training."""
