"""What own models add to a plan: the files inside earlier dossiers, and the libraries."""

import ast
import sys
from collections.abc import Iterator
from importlib import metadata, util
from pathlib import Path

from modeldossier.config.models import HASHES, SPLIT, OwnModelOptions
from modeldossier.config.schema import Config
from modeldossier.errors import InputError
from modeldossier.seal.manifest import MANIFEST, require_files

_LIBRARIES = {"lightgbm": "lightgbm", "xgboost": "xgboost", "onnx": "onnxruntime"}
"""The module, by the kind of model, which is also the name of the extra."""
_SPLIT_FILE = "tables/split.csv"


def require_libraries(config: Config) -> None:
    for name, options in config.models.items():
        module = _LIBRARIES.get(options.kind)
        if module and util.find_spec(module) is None:
            raise InputError(
                f"`models.{name}` needs {module}, which is not installed. Install it with: "
                f"pip install 'modeldossier[{options.kind}]'"
            )


def used_packages(config: Config, private: Path) -> set[str]:
    """Those that own models predict with. The config's paths are those of the snapshots."""
    modules = set()
    for options in config.models.values():
        if options.python:
            # What the function unpickles may need a library that no file of its own imports.
            modules |= {"sklearn", *_LIBRARIES.values()}
            for file in (options.python, *options.beside.values()):
                modules |= set(_imports(private / file) if file.suffix == ".py" else ())
        elif options.kind in _LIBRARIES:
            modules.add(_LIBRARIES[options.kind])
    if not modules:
        return set()
    providers = metadata.packages_distributions()
    return {name for each in modules - sys.stdlib_module_names for name in providers.get(each, ())}


def _imports(script: Path) -> Iterator[str]:
    """The file is parsed, and not run."""
    try:
        tree = ast.parse(script.read_bytes())
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{script.name} is not valid Python: {error}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]


def with_dossier_files(config: Config, data_sha256: str) -> Config:
    """Name the very files that are read in each earlier dossier, once they match its seal."""
    models = {
        name: _of_dossiers(options, data_sha256) if options.dossier else options
        for name, options in config.models.items()
    }
    return config.model_copy(update={"models": models})


def _of_dossiers(options: OwnModelOptions, data_sha256: str) -> OwnModelOptions:
    from modeldossier.contract.model_file import model_file_in, open_model
    from modeldossier.refresh.baselines import hashes_beside

    files, rows = tuple(map(model_file_in, options.dossier)), {}
    for index, file in enumerate(files):
        open_model(file)
        if options.fitted_on == "all_rows" or not (file.parent / MANIFEST).exists():
            continue
        manifest = require_files(file.parent, [_SPLIT_FILE])
        if manifest["data"]["sha256"] == data_sha256:
            rows[f"{SPLIT}_{index}"] = file.parent / _SPLIT_FILE
        elif hashes := hashes_beside(file.parent, manifest["id"]):
            rows |= {f"{SPLIT}_{index}": file.parent / _SPLIT_FILE, f"{HASHES}_{index}": hashes}
    return options.model_copy(update={"dossier": files, "earlier_rows": rows})
