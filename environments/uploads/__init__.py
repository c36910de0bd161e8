"""From an upload to a release that awaits its build. No author's code runs here."""
