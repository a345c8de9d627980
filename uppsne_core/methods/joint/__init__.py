"""The default model: a free vector for each user, trained together with the map from profiles."""
