"""Seal and sign the tiny analysis: python tests/make_fixture.py tests/fixtures/NAME

Every later version must verify and score from each folder under tests/fixtures/ that holds a
dossier. Add one when the format changes, and never remake an old one.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from runs import dossier, write_analysis

kept = Path(sys.argv[1])
kept.mkdir(parents=True)
with tempfile.TemporaryDirectory() as scratch:
    out, key = Path(scratch, "out"), Path(scratch, "key")
    dossier("run", write_analysis(kept), "--out", out)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key], check=True)
    dossier("sign", out / "latest", "--key", key, "--role", "validator")
    shutil.copytree(out / "latest", kept / "dossier")
    (kept / "allowed_signers").write_text(f"test@example.org {key.with_suffix('.pub').read_text()}")
