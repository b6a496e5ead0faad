"""Optional dependencies, and the error that says how to install one."""

from importlib import import_module
from types import ModuleType

from shiftline.core.errors import InputError


def missing_extra(purpose: str, package: str, extra: str) -> str:
    # pip finds shiftline installed, from a folder, a wheel or git alike, and adds only the extra.
    return f"{purpose} needs {package}; install it with: pip install 'shiftline[{extra}]'"


def load_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, which comes with `extra` and which `purpose`, such as "a GPU", needs."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(missing_extra(purpose, module, extra)) from None
