"""Make ``qiime2[.x]`` the same module objects as ``rachis[.x]``.

QIIME 2's conda distribution ships such an alias and the rachis wheel does not.
``build_env.sh`` installs this file as ``qiime2/__init__.py`` in the development environment.
"""

import importlib
import importlib.abc
import importlib.util
import sys


class _Alias(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name, path=None, target=None):
        if name.startswith("qiime2.") and importlib.util.find_spec(_real(name)):
            return importlib.util.spec_from_loader(name, self)
        return None

    def exec_module(self, module):
        sys.modules[module.__name__] = importlib.import_module(_real(module.__name__))


def _real(name):
    return "rachis" + name.removeprefix("qiime2")


sys.meta_path.insert(0, _Alias())
sys.modules[__name__] = importlib.import_module("rachis")
