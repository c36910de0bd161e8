"""The home page: the catalogue, under the first steps that its visitor has yet to take."""
