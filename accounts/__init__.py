"""Owners, users, organisations, and the ways in: logins, invitations and tokens."""
