"""What only training needs: games, labelled positions, and the reader's training."""
