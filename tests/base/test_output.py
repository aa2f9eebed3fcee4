"""A file that arcprof replaces keeps who may read it."""

import os
import struct

import pytest
from commands import arcprof
from profile_files import FIXTURES

pytestmark = pytest.mark.sanitized

PROFILE = FIXTURES / "stacks.folded"
COMMANDS = ["export --to arc", "export --to callgrind", "merge", "view"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give a file away")


def replace(path, command=COMMANDS[0]):
    arcprof(*command.split(), "-o", path, PROFILE, umask=0o022)
    assert path.stat().st_size
    return path.stat()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("mode", [None, 0o600, 0o664])
def test_mode_is_kept(command, mode, tmp_path):
    if mode:
        (tmp_path / "out").touch()
        (tmp_path / "out").chmod(mode)
    assert replace(tmp_path / "out", command).st_mode & 0o7777 == (mode or 0o644)


def test_link_leads_to_the_file_whose_mode_is_kept(tmp_path):
    (tmp_path / "out").touch(0o600)
    (tmp_path / "link").symlink_to("out")
    assert replace(tmp_path / "link").st_mode & 0o777 == 0o600 and (tmp_path / "link").is_symlink()


@needs_root
@pytest.mark.parametrize("folder_mode, owner", [(0o755, (1234, 5678)), (0o1777, (0, 0))])
def test_owner_is_kept_unless_anybody_could_have_made_the_file(folder_mode, owner, tmp_path):
    (tmp_path / "out").touch()
    os.chown(tmp_path / "out", 1234, 5678)
    tmp_path.chmod(folder_mode)
    status = replace(tmp_path / "out")
    assert (status.st_uid, status.st_gid) == owner


def test_access_list_is_kept(tmp_path):
    """User 1234 may read, and the group may not, although its bits now say so."""
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    (tmp_path / "out").touch()
    try:
        os.setxattr(tmp_path / "out", "system.posix_acl_access", rights)
    except OSError:
        pytest.skip("needs a file system with access lists")
    replace(tmp_path / "out")
    assert os.getxattr(tmp_path / "out", "system.posix_acl_access") == rights
