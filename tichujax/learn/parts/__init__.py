"""The pieces that the learners are made of."""
