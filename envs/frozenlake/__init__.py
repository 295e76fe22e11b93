"""FrozenLake: a shortest safe path over Gymnasium's lake."""
