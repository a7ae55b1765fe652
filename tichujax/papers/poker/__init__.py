"""DeepStack, Libratus and Pluribus, and the blueprints and re-solving that they share."""
