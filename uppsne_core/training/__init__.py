"""Who is trained when, and on which threads. The maths of a step is in `methods`."""
