"""The only code that runs beside an author's.

It is mounted into each sandbox and run by the release's own interpreter, so it imports nothing but
the standard library, and its own modules only by relative name.
"""
