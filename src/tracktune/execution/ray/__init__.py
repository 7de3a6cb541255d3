"""Everything that talks to Ray.

Importing Ray is slow, and it reads its settings then. So these modules import it where it is first used, after
setting them.
"""
