"""Data that a package downloads as it loads, which its build fetches and its release keeps."""
