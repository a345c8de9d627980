"""Keys, links and profiles, and the dataset that they make."""
