from cellar.taskset import CellarEnv, CellarTaskset

__all__ = ["CellarEnv", "CellarTaskset"]
