"""DeepStack (Moravčík et al. 2017): continual re-solving with a counterfactual value network."""
