"""The model of the paper, in which a vector is a function of the profile alone."""
