import pytest

from handrail_kit import file_classes
from handrail_kit.file_classes import (
    DATABASES,
    LEFTOVERS,
    LOCK_FILES,
    NOT_SEARCHED,
    RUNTIME,
    FileClass,
    is_generated,
    is_secret_file,
    may_be_secret_file,
    package_managers,
)
from handrail_kit.globs import name_matches

CLASSES = [value for value in vars(file_classes).values() if isinstance(value, FileClass)]


@pytest.mark.parametrize("file_class", CLASSES, ids=repr)
def test_a_class_matches_files_as_git_would_match_its_patterns(file_class):
    for pattern in file_class.patterns:
        name = pattern.removeprefix("**").lstrip("/").replace("*", "x")
        name += "file" if name.endswith("/") else ""
        assert file_class.matches(name), pattern
        for path in (name, f"deep/er/{name}", f"other-{name}", f"{name}-other"):
            assert file_class.matches(path) == name_matches(path, file_class.patterns), path


def test_a_folder_is_marked_by_a_final_slash():
    assert NOT_SEARCHED.matches("crate/target/")
    assert not NOT_SEARCHED.matches("crate/target")
    assert {"node_modules", ".git"} <= NOT_SEARCHED.folders


def test_a_suffix_of_files_says_nothing_about_a_folder():
    assert LEFTOVERS.matches("a.out")
    assert not LEFTOVERS.matches("a.out/thesis.tex")
    assert DATABASES.matches("Customers.SQLite")


@pytest.mark.parametrize(
    "path", ["web/node_modules/x/key.pem", "dist/app.js", "a/b.pyc", "x.egg-info/PKG-INFO", "a.log"]
)
def test_generated_files(path):
    assert is_generated(path)


@pytest.mark.parametrize(
    "path", ["data/big.csv", "build/prod.db", "dist/.env", "notes.bak", "build", "scratch/idea.py"]
)
def test_other_files_are_not_safe_to_delete(path):
    assert not is_generated(path)


@pytest.mark.parametrize(
    "path",
    [
        "AuthKey.p8",
        "deploy.ppk",
        "kubeconfig",
        ".pgpass",
        "a/.env.local",
        "/h/.kube/config",
        "KEY.PEM.bak",
    ],
)
def test_secret_files(path):
    assert is_secret_file(path)
    assert may_be_secret_file(path)


@pytest.mark.parametrize(
    "path", [".env.example", "id_rsa.pub", ".env.ts", "config", ".github/workflows/secrets.yml"]
)
def test_files_that_only_look_secret(path):
    assert not may_be_secret_file(path)


def test_some_settings_files_are_secret_only_by_their_content():
    assert may_be_secret_file(".npmrc")
    assert not is_secret_file(".npmrc")


def test_lock_files_are_not_runtime_locks():
    for name in package_managers().keys() - {"go.mod"}:
        assert LOCK_FILES.matches(name)
        assert not RUNTIME.matches(name)
    assert all(map(RUNTIME.matches, ["app.db-wal", "pg/postmaster.pid", ".git/index.lock"]))
