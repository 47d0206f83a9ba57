import shutil
import subprocess

import pytest
from runs import seal_again, seal_by_hand

from modeldossier.cli import main

pytestmark = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="OpenSSH is not installed")


@pytest.fixture
def office(tmp_path, monkeypatch):
    """A dossier signed by its owner, three keys, and a list that gives two of them a role."""
    monkeypatch.chdir(tmp_path)
    for name in ("owner", "validator", "stranger"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name], check=True)
    lines = [
        f'{role}@example.org namespaces="dossier-{role}" {(tmp_path / f"{role}.pub").read_text()}'
        for role in ("owner", "validator")
    ]
    (tmp_path / "allowed").write_text("".join(lines))
    folder = seal_by_hand(tmp_path / "out")
    assert sign("owner", "Owner") == 0
    return folder


def sign(key, role):
    return main(["sign", "out/latest", "--key", key, "--role", role])


def verify(*options):
    return main(["verify", "out/latest", *options])


def test_several_roles_sign_and_each_is_named(office, capsys):
    assert verify("--signers", "allowed", "--require", "validator") == 1
    assert sign("validator", "validator") == 0
    assert verify("--signers", "allowed", "--require", "validator", "--require", "owner") == 0
    said = capsys.readouterr().out
    assert "Signed as owner by owner@example.org" in said
    assert "Signed as validator by validator@example.org" in said


def test_openssh_alone_checks_a_signature(office):
    (signature,) = (office / "signatures").iterdir()
    check = ["ssh-keygen", "-Y", "verify", "-f", "allowed", "-I", "owner@example.org"]
    check += ["-n", "dossier-owner", "-s", signature]
    assert subprocess.run(check, input=(office / "manifest.json").read_bytes()).returncode == 0


def test_without_a_list_the_signer_is_said_to_be_unchecked(office, capsys):
    assert verify() == 0
    assert "Whose keys these are was not checked" in capsys.readouterr().out


def test_a_resealed_forgery_fails_with_the_old_signature_with_none_and_with_its_own(office, capsys):
    (office / "report.html").write_text("All is well.")
    seal_again(office)
    assert verify() == 1
    assert "is not a signature of this manifest" in capsys.readouterr().err
    shutil.rmtree(office / "signatures")
    assert verify("--signers", "allowed") == 1
    assert sign("stranger", "owner") == 0
    assert verify("--signers", "allowed") == 1


def test_a_key_signs_only_in_its_allowed_role(office, capsys):
    assert sign("owner", "validator") == 0
    assert verify("--signers", "allowed") == 1
    assert "does not allow as validator" in capsys.readouterr().err


def test_renaming_a_signature_does_not_change_its_role(office):
    (signature,) = (office / "signatures").iterdir()
    signature.rename(signature.with_name(signature.name.replace("owner", "validator")))
    assert verify() == 1


def test_every_changed_byte_of_a_signature_is_caught(office):
    (signature,) = (office / "signatures").iterdir()
    original = signature.read_bytes()
    for place, byte in enumerate(original):
        signature.write_bytes(original[:place] + bytes([byte ^ 1]) + original[place + 1 :])
        assert verify() == 1


def test_an_altered_dossier_cannot_be_signed(office):
    (office / "report.html").write_text("edited")
    assert sign("validator", "validator") == 1
    assert len(list((office / "signatures").iterdir())) == 1


@pytest.mark.parametrize(("key", "role"), [("absent", "a"), ("allowed", "a"), ("owner", "../a")])
def test_a_bad_key_or_role_is_bad_input_and_adds_nothing(office, key, role):
    assert sign(key, role) == 2
    assert verify("--signers", "allowed") == 0
