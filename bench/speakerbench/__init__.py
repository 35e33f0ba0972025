"""A speaker-recognition benchmark. `__init__.pyi` names all that a program or a plugin needs."""

import lazy_loader

# Names load on first use, so that `speakerbench --help` waits for no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
