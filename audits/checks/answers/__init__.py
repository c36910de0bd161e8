"""The checks on answers: what a verifier makes of junk, of spoilt solutions and of bad input."""
