"""The routes under /api/v1/training, but for the queue's."""
