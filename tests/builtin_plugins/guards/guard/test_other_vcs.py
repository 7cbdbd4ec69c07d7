"""Discards in Mercurial, Sapling and Jujutsu."""


def test_mercurial_and_sapling(dirty, expect):
    (dirty.root / ".hg").mkdir()
    expect("""
        vcs.discard hg revert --all -C
        vcs.discard hg revert --no-backup -r default src/app.py
        vcs.discard hg -R . up -C default
        vcs.discard hg purge
        vcs.discard hg shelve -d old
        vcs.discard hg strip --no-backup -r 5
        vcs.discard sl goto --clean main
        vcs.discard sl clean
        vcs.discard ssh web hg update -C
        -           hg revert --all
        -           hg revert -C deleted.py
        -           hg update default
        -           hg purge --print
        -           hg revert --all -C --dry-run
        -           hg shelve
        -           hg commit -m 'purge the cache'
        -           hg --cwd /tmp/trial update -C
        -           sl status
    """)
    assert "`sl shelve`" in dirty.shell("sl goto -C main").reason


def test_jujutsu_beside_git_is_judged_by_what_git_sees(clean, expect):
    clean.write(".jj/.gitignore", "/*\n")
    expect("""
        -           jj restore
        -           jj abandon
        vcs.discard jj abandon qpvuntsm
        vcs.discard jj op abandon ..@-
    """)
    clean.write("src/app.py", "edited\n")
    expect("""
        vcs.discard jj restore
        vcs.discard jj restore src
        vcs.discard jj restore --from main 'glob:src/*.py'
        vcs.discard jj abandon @
        -           jj restore README.md
        -           jj new @-
        -           jj undo
        -           jj describe -m 'restore the cache'
    """)
    assert clean.shell("jj restore").findings[0].details == ("src/app.py",)
