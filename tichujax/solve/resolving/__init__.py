"""What DeepStack, Libratus and Pluribus share: ranges, blueprints, re-solving and its gadget."""
