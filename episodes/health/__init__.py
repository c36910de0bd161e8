"""What live episodes say of a release. `rule` decides, and `marking` acts on that."""
