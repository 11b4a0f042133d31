"""A dataset cloned without its content has links or pointer files in place of its large files."""

import pytest
from support import Exit, cudaica, known_mixture, write_matrix
from support.sets import checksum, decompose, write_set

DATA = known_mixture()[0]
KEY = "MD5E-s32000--0123456789abcdef0123456789abcdef.fdt"
ANNEXED = f"../../.git/annex/objects/Xk/9Q/{KEY}/{KEY}"
LFS = f"version https://git-lfs.github.com/spec/v1\noid sha256:{64 * 'a'}\nsize 32000\n"
KINDS = {
    "annex link": (lambda path: path.symlink_to(ANNEXED), "git annex get"),
    "annex link as text": (lambda path: path.write_text(ANNEXED), "git annex get"),
    "annex pointer": (lambda path: path.write_text(f"/annex/objects/{KEY}\n"), "git annex get"),
    "LFS pointer": (lambda path: path.write_text(LFS), "git lfs pull"),
    "other link": (lambda path: path.symlink_to("elsewhere/s01"), "a link to elsewhere/s01"),
}


@pytest.fixture(params=KINDS)
def unfetch(request):
    """Replaces a file, and returns what the error must say."""
    replace, cure = KINDS[request.param]

    def act(path):
        path.unlink(missing_ok=True)
        replace(path)
        return path.name, "has not been fetched", cure

    return act


@pytest.mark.parametrize("extension", [".set", ".fdt"])
def test_set_or_its_samples(tmp_path, unfetch, extension):
    path = write_set(tmp_path / "rest.set", DATA, store=".fdt")
    phrases = unfetch(path.with_suffix(extension))
    cudaica(path).failed(Exit.DATA, *phrases)
    batch = cudaica("batch", path, "-o", f"{tmp_path}/", cwd=tmp_path, device=None)
    assert batch.status == Exit.SOME_FAILED
    assert all(phrase in batch.stdout + batch.stderr for phrase in phrases)


def test_samples_of_a_renamed_set_are_not_sought_elsewhere(tmp_path, unfetch):
    (tmp_path / "sub-01").mkdir()
    path = write_set(tmp_path / "sub-01" / "rest.set", DATA, data="eeg.fdt")
    write_matrix(tmp_path / "eeg.fdt", DATA)
    phrases = unfetch(path.with_suffix(".fdt"))
    cudaica(path, cwd=tmp_path).failed(Exit.DATA, *phrases)


@pytest.mark.parametrize(("key", "name"), [("DataFile", "data.fdt"), ("WeightsInFile", "in.wts")])
def test_raw_file(job, unfetch, key, name):
    phrases = unfetch(job.folder / name)
    job.run(**{key: name}).failed(Exit.DATA, key, *phrases)


def test_fetched_links_are_followed(tmp_path):
    """The samples are beside the link, not beside its target."""
    path = write_set(tmp_path / "rest.set", DATA, store=".fdt")
    for link in path, path.with_suffix(".fdt"):
        folder = tmp_path / ".git/annex/objects" / link.suffix[1:]
        folder.mkdir(parents=True)
        link.symlink_to(link.rename(folder / "content"))
    assert decompose(path)["input"]["checksum"] == checksum(DATA)
