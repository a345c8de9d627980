"""The ranker, which turns vectors and live friendships into lists of people whom a user may know."""
