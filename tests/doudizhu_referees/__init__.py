"""Other people's DouDizhu programs as referees: rlcard, douzero and OpenSpiel."""
