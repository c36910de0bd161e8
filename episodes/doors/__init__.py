"""The front doors of the live episode. They are plain ASGI, and they only translate."""
