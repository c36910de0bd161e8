"""The token ids of agents' model calls, recorded by a proxy."""
