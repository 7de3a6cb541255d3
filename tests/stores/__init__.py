"""A store of each released format, as its release wrote it, and the program that writes one."""
