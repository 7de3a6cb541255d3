"""Finds the best settings of a multi-object tracker for each detector.

`__init__.pyi` lists the public names. Each loads on first use, so that a command imports only what it needs.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
