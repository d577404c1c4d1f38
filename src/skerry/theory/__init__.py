"""The Markov chains. They share no operator code with the engine."""
